import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pymc_coxmrf.errors import InputError
from tests.study.test_outcomes import prepare
from tests.study.test_preparing import z


def test_cbioportal_as_downloaded(real_data):
    folder = real_data / "cbioportal"
    cohort = prepare(
        folder / "data_clinical_patient.txt",
        time="OS_MONTHS",
        event="OS_STATUS",
        layers={"rppa": folder / "data_rppa.txt"},
    )
    # 11 of the 876 matching patients are censored at time 0.
    assert (len(cohort.patients), cohort.event.sum()) == (876 - 11, 122)
    protein = pd.read_csv(folder / "data_rppa.txt", sep="\t", index_col=0).iloc[0]
    assert_allclose(cohort.features[:, 0], z(protein[cohort.patients + "-01"]), atol=1e-12)


def test_brca_layers(real_data):
    folder = real_data / "tcga_brca"
    layers = {"expr": folder / "expr_agilent.csv.gz", "mut": folder / "mutations.csv.gz"}
    cohort = prepare(folder / "clinical.csv.gz", layers=layers, mandatory=["age", "treatment"])
    assert (len(cohort.patients), cohort.event.sum()) == (442, 69)
    assert cohort.recipe.candidates["layer"].value_counts().to_dict() == {"expr": 2610, "mut": 3788}


@pytest.mark.parametrize(
    ("name", "shape", "events"),
    [("breast_gse1992.csv.gz", (124, 15_533), 35), ("dlbcl_rosenwald.csv.gz", (240, 7399), 138)],
)
def test_single_tables(real_data, name, shape, events):
    cohort = prepare(real_data / name)
    assert (cohort.features.shape, cohort.event.sum()) == (shape, events)
    assert cohort.time.min() > 0


def test_xena_is_told_of_its_negative_times(real_data):
    with pytest.raises(InputError, match="2 negative times"):
        prepare(real_data / "xena" / "TCGA-BRCA.survival.tsv.gz", time="_OS", event="_OS_IND")

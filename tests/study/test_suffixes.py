import pytest
from numpy.testing import assert_array_equal

from pymc_coxmrf.errors import InputError
from tests.study.test_outcomes import prepare


def test_suffixes_give_the_same_study_as_separate_layers(cohort):
    layers = {"rna": cohort[["g0", "g1", "g2"]], "cnv": cohort[["g3", "g4"]].set_axis(["g0", "g1"], axis=1)}
    wide = cohort[["time", "event", "g9"]].join(
        [layer.add_suffix(f"_{name}") for name, layer in layers.items()]
    )
    study = prepare(
        wide.reset_index(drop=True).assign(N_unmapped_rna=cohort["g8"].to_numpy()),
        suffixes=["rna", "_cnv"],
        mandatory="g2_rna",
        exclude="cnv:g1",
    )
    apart = prepare(cohort, layers=layers, mandatory="rna:g2", exclude="cnv:g1")
    assert study.recipe.features.index.tolist() == ["rna:g0", "rna:g1", "cnv:g0"]
    for made in (study, study.recipe.apply(wide), study.recipe.observe(wide)):
        assert_array_equal(made.features, apart.features)
        assert_array_equal(made.covariates, apart.covariates)
    with pytest.raises(InputError, match="No column of the table ends in '_mut'"):
        prepare(wide, suffixes="mut")


def test_glioma_as_downloaded(real_data):
    path, outcome = (
        real_data / "tcga_cohorts/tcga_gbmlgg.csv.zip",
        {"time": "survival_months", "event": "censorship"},
    )
    study = prepare(path, **outcome, event_value=0, suffixes=["rnaseq", "cnv", "mut"], mandatory="age")
    assert study.recipe.candidates["layer"].value_counts().to_dict() == {"rnaseq": 1544, "cnv": 30, "mut": 16}
    assert "Dropped 442 rows that only repeated a patient." in study.account

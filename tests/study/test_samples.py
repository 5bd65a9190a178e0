import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pymc_coxmrf.errors import InputError
from tests.study.test_outcomes import prepare
from tests.study.test_preparing import names, z

SAMPLES = """#Patient\tSample\tType\tPurity
#STRING\tSTRING\tSTRING\tNUMBER
PATIENT_ID\tSAMPLE_ID\tSAMPLE_TYPE\tPURITY
a\tS1\tMetastasis\t0.1
a\tS2\tPrimary\t0.2
b\tS3\tNormal\t0.3
b\tS4\tRecurrence\t0.4
c\tS5\t\t0.5
d\tS6\tAdjacent normal\t0.6
"""
OMICS = "Hugo_Symbol\tS1\tS2\tS3\tS4\tS5\tS6\nMYC\t91\t1\t92\t2\t7\t93\n"


def test_a_sample_table_is_a_layer_and_says_whose_the_samples_are(table, write):
    study = prepare(
        table, layers={"e": write(OMICS), "s": write(SAMPLES, "s.txt")}, exclude=["s:SAMPLE_TYPE"]
    )
    assert (study.table.index.tolist(), names(study)) == (list("abc"), ["e:MYC", "s:PURITY"])
    assert_allclose(study.features, z([[1, 0.2], [2, 0.4], [7, 0.5]]))


def test_cbioportals_sample_table_is_found_beside_the_layer(table, write):
    with pytest.raises(InputError, match="add a layer with the columns 'patient_id' and 'sample_id'"):
        prepare(table, layers={"e": write(OMICS)})
    write(SAMPLES, "data_clinical_sample.txt")
    study = prepare(table, layers={"e": write(OMICS)})
    assert_allclose(study.features[:, 0], z([1, 2, 7]))
    assert "through data_clinical_sample.txt" in study.account[0]


def test_the_clinical_table_may_name_the_samples(table, write):
    study = prepare(table.assign(sample_id=["S2", "S4", "S5", None, None, "S9"]), layers={"e": write(OMICS)})
    assert_allclose(study.features[:, 0], z([1, 2, 7]))


def test_a_table_of_ids_alone_serves_new_patients_too(table, write):
    layers = {"e": write(OMICS), "ids": pd.DataFrame({"patient": list("abc"), "sample": ["S2", "S4", "S5"]})}
    study = prepare(table, layers=layers)
    assert names(study) == ["e:MYC"]
    assert_allclose(study.recipe.apply(table[:3], layers).features[:, 0], z([1, 2, 7]))


def test_tcga_barcodes_rank_a_sample_tables_rows(table):
    patients = [f"TCGA-A1-000{i}" for i in (0, 0, 1, 2)]
    samples = [f"{patient}-{code}" for patient, code in zip(patients, ["06", "01", "01", "01"], strict=True)]
    layer = pd.DataFrame({"PATIENT_ID": patients, "SAMPLE_ID": samples, "x": [99, 1, 2, 4]})
    assert_allclose(
        prepare(table[:3].set_axis(patients[1:]), layers={"s": layer}).features[:, 0], z([1, 2, 4])
    )


def test_samples_of_unstated_kind_are_not_chosen_by_their_names(table):
    layer = pd.DataFrame({"patient": list("aab"), "sample": ["a-N", "a-T", "b-T"], "x": [1, 2, 3]})
    with pytest.raises(InputError, match=r"Duplicate patient IDs in layer 's': 'a'.*'sample_type'"):
        prepare(table, layers={"s": layer})


def test_numbers_that_could_be_patients_or_samples(table):
    table = table.set_axis(pd.Index(range(11, 17), name="patient")).assign(sample=range(16, 10, -1))
    layer = pd.DataFrame({"x": [1, 2, 3, 5, 8, 13]}, index=list(map(str, range(11, 17))))
    with pytest.raises(InputError, match="could be patients, or other patients' samples"):
        prepare(table, layers={"e": layer})
    for name, step in (("patient_id", 1), ("sample_id", -1)):
        assert_allclose(prepare(table, layers={"e": layer.rename_axis(name)}).features, z(layer[::step]))

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pymc_coxmrf.errors import InputError
from tests.study.test_outcomes import prepare
from tests.study.test_preparing import names, z

BARCODES = [f"TCGA-A1-000{i}" for i in range(6)]


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("as_file", [False, True])
def test_joined_on_id_in_either_orientation(table, expression, write, turned, as_file):
    layer = expression[::-1].T if turned else expression[::-1]
    cohort = prepare(table, layers={"expr": write(layer.to_csv()) if as_file else layer}, mandatory=["age"])
    assert names(cohort) == ["expr:EGFR", "expr:MYC", "expr:TP53"]
    assert_allclose(cohort.features, z(expression))


def test_layer_features_can_be_mandatory_or_excluded(table, expression):
    cohort = prepare(
        table, layers={"expr": expression}, features=["age"], mandatory=["expr:MYC"], exclude=["expr:EGFR"]
    )
    assert names(cohort) == ["age", "expr:TP53"]
    assert_allclose(cohort.covariates, z(expression[["MYC"]]))


def test_unmatched_patients_are_counted(table, expression):
    expression.loc["b"] = np.nan
    cohort = prepare(table, layers={"expr": expression.rename(index={"f": "z"})})
    assert cohort.patients.tolist() == list("acde")
    assert cohort.account == (
        "Dropped 2 patients absent from layer 'expr'.",
        "Ignored 1 sample in layer 'expr' with no usable clinical row.",
    )


def test_primary_tumour_is_preferred_and_normal_tissue_never_used(table):
    samples = {"0-11A": 99, "0-06A": 98, "0-01B": 97, "0-01A-11R": 1, "1-06": 2, "2-11": 96, "3-01": 4}
    layer = pd.DataFrame({"x": samples.values()}, index=[f"TCGA.A1.000{end}" for end in samples])
    cohort = prepare(table.set_axis(BARCODES), layers={"expr": layer})
    assert cohort.patients.tolist() == [BARCODES[0], BARCODES[1], BARCODES[3]]
    assert_allclose(cohort.features[:, 0], z([1, 2, 4]))
    assert cohort.account[0] == "Ignored 4 normal or additional samples in layer 'expr'."


def test_a_clinical_table_by_sample_counts_each_patient_once(table):
    ends = ["0-11A", "0-01A", "1-01A", "2-01A", "2-06A", "3-01A"]
    cohort = prepare(table.set_axis([f"TCGA-A1-000{end}" for end in ends]))
    assert cohort.time.tolist() == [2, 8, 3, 4]


def test_gene_rows_as_cbioportal_writes_them(table, write):
    text = "Hugo_Symbol,Entrez_Gene_Id,a,b,c\nMYC,4609,1,2,9\n,1,5,6,7\nMYC,4609,3,NA,1\n"
    cohort = prepare(table, layers={"expr": write(text)})
    assert names(cohort) == ["expr:MYC"]
    assert_allclose(cohort.features[:, 0], z([2, 2, 5]))
    assert "Averaged repeated rows of layer 'expr' for 'MYC'." in cohort.account


def test_numeric_ids_match_whatever_their_type(table, expression, write):
    table.index = pd.Index(range(1, 7), name="id")
    layer = expression.set_axis(table.index.astype(float)).set_axis([2, 3, 7157], axis="columns")
    for source in (layer[::-1], write(layer.T.rename_axis("Entrez_Gene_Id").to_csv())):
        assert_allclose(prepare(table, layers={"expr": source}).features, z(expression))


def test_entrez_ids_are_not_mistaken_for_patients(table, expression):
    table.index = pd.Index(range(1, 7), name="id")
    layer = expression.set_axis(["2", "4609", "7157"], axis="columns")
    with pytest.raises(InputError, match="No patient of the table has values in layer 'expr'"):
        prepare(table, layers={"expr": layer})
    with pytest.raises(InputError, match="Cannot tell whether the numbers"):
        prepare(table, layers={"expr": layer.T})


def test_never_joined_on_row_order(table, expression, write):
    numbered = expression.reset_index(drop=True)
    with pytest.raises(InputError, match="The table has no patient IDs"):
        prepare(table.reset_index(drop=True), layers={"expr": numbered})
    for layer in (numbered, write(numbered.to_csv())):
        with pytest.raises(InputError, match="no patient IDs in layer 'expr'"):
            prepare(table.set_axis(pd.Index(range(6), name="id")), layers={"expr": layer})


def test_bad_layers(table, expression):
    with pytest.raises(InputError, match=r"like 'a', 'b'. Its rows are like 'A', 'B'"):
        prepare(table, layers={"expr": expression.rename(index=str.upper)})
    with pytest.raises(InputError, match="Duplicate patient IDs in layer 'expr': 'a'"):
        prepare(table, layers={"expr": expression.rename(index={"b": "a"})})
    with pytest.raises(InputError, match="No patient is in all of the layers"):
        prepare(table, layers={"one": expression[:3], "two": expression[3:]})
    with pytest.raises(InputError, match="layers must map names"):
        prepare(table, layers=[expression])


def test_aligned_patients_can_be_split(table, expression):
    patients = prepare(table, layers={"expr": expression[:0:-1].T})
    assert patients.time.tolist() == [2, 8, 3, 9, 4]
    training, layers = patients.take([3, 1, 0])
    cohort = prepare(training, layers=layers)
    assert_allclose(cohort.features, z(expression.loc[["e", "c", "b"]]))
    assert cohort.account == ()


@pytest.mark.parametrize("turned", [False, True])
def test_counting_tools_totals_are_not_genes(table, expression, turned):
    totals = [
        "N_unmapped",
        "N_noFeature",
        "__no_feature",
        "X__too_low_aQual",
        "alignment_not_unique",
        "Total",
    ]
    layer = expression.assign(**dict.fromkeys(totals, range(6)))
    assert names(prepare(table, layers={"e": layer.T if turned else layer})) == ["e:EGFR", "e:MYC", "e:TP53"]


@pytest.mark.parametrize("date", ["1-Mar", "Mar-01", "01. Mrz", "2024-03-01", "3/1/2024", "45352"])
def test_genes_under_one_spreadsheet_date_stay_apart(table, write, date):
    rows = f"{date},64757,1,2,9\nMYC,4609,1,2,3\n{date},55016,5,3,1\n{date},55016,7,3,1\n"
    study = prepare(table, layers={"e": write("Hugo_Symbol,Entrez_Gene_Id,a,b,c\n" + rows)})
    assert names(study) == [f"e:{date} (64757)", "e:MYC", f"e:{date} (55016)"]
    assert_allclose(study.features[:, 2], z([6, 3, 1]))


def test_dates_without_ids_are_not_averaged(table, write):
    study = prepare(table, layers={"e": write("gene,a,b,c\n2-Mar,1,2,9\n2-Mar,5,3,1\n")})
    assert names(study) == ["e:2-Mar (row 1)", "e:2-Mar (row 2)"]


def test_genes_may_be_named_in_any_column_beside_remarks(table, write):
    study = prepare(table, layers={"e": write("a,b,c,gene,remarks\n1,2,9,MYC,new\n3,2,1,MYC,\n")})
    assert_allclose(study.features[:, 0], z([2, 2, 5]))


def test_accents_match_however_they_were_typed(table, expression):
    study = prepare(
        table.rename(index={"a": "\u00e9"}), layers={"e": expression.rename(index={"a": "e\u0301"})}
    )
    assert_allclose(study.features, z(expression))

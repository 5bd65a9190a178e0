import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pymc_coxmrf as cm
from tests.study.test_outcomes import prepare
from tests.study.test_preparing import names, z

MAF = """#version 2.4
Hugo_Symbol\tEntrez_Gene_Id\tVariant_Classification\tTumor_Sample_Barcode\tPUBMED
TP53\t7157\tMissense_Mutation\ta\t1,234
TP53\t7157\tFrame_Shift_Del\ta\t
TP53\t7157\tSilent\tb\t
KRAS\t3845\tSplice_Site\tc\t
TP53\t7157\tNonstop_Mutation\td\t
TTN\t7273\t3'UTR\tc\t
Unknown\t0\tMissense_Mutation\td\t
1-Mar\t64757\tNonsense_Mutation\ta\t
1-Mar\t55016\tIn_Frame_Ins\td\t
"""
MUTATED = {
    "1-Mar (55016)": [0, 0, 0, 1],
    "1-Mar (64757)": [1, 0, 0, 0],
    "KRAS": [0, 0, 1, 0],
    "TP53": [1, 0, 0, 1],
}
LONG = "Hugo_Symbol\tEntrez_Gene_Id\tSample_Id\tValue\tcbp_driver\n"


def test_non_silent_mutations_by_sample(write):
    table = cm.read_table(write(MAF))
    assert (table.index.tolist(), table.to_dict("list")) == (list("abcd"), MUTATED)


@pytest.mark.parametrize("as_frame", [False, True])
def test_a_patient_who_is_not_in_the_file_is_unknown(table, write, as_frame):
    study = prepare(table, layers={"m": pd.read_table(write(MAF), comment="#") if as_frame else write(MAF)})
    assert study.table.index.tolist() == list("abcd")
    assert_allclose(study.features, z(pd.DataFrame(MUTATED)))
    assert "all_sequenced=True" in study.account[0]


def test_the_user_or_the_file_can_say_who_was_sequenced(table, write):
    listed = write("#sequenced_samples: a b c d e f " + "elsewhere " * 20_000 + "\n" + MAF, "listed.maf")
    for layer in (cm.read_table(write(MAF), all_sequenced=True), listed):
        study = prepare(table, layers={"m": layer})
        assert_allclose(study.features, z(pd.DataFrame(MUTATED).reindex(range(6), fill_value=0)))
    with pytest.raises(cm.InputError, match="Only a list of mutations"):
        cm.read_table(write(table.to_csv()), all_sequenced=True)


@pytest.mark.parametrize(("kind", "mutated"), [("Missense_Mutation", 1), ("Silent", 0)])
def test_new_patients_need_not_have_every_gene_mutated(table, write, kind, mutated):
    study = prepare(table, layers={"m": write(MAF)})
    layer = write(f"Hugo_Symbol\tVariant_Classification\tTumor_Sample_Barcode\nKRAS\t{kind}\te\n", "new.maf")
    new = study.recipe.apply(table.loc[["e"]], {"m": layer})
    assert_allclose(new.features[0], study.features[2 if mutated else 1])


def test_copy_numbers_that_are_not_listed_are_unknown_beside_zeros(write):
    table = cm.read_table(write(LONG + "MYC\t4609\tb\t2\tx\nMYC\t4609\ta\t0\t\nRB1\t5925\ta\t-2\t\n"))
    assert table.astype(object).fillna("unknown").to_dict("index") == {
        "a": {"MYC": 0, "RB1": -2},
        "b": {"MYC": 2, "RB1": "unknown"},
    }


def test_a_list_of_changes_alone_leaves_the_rest_diploid(write):
    table = cm.read_table(write(LONG + "MYC\t4609\tb\t2\tx\nMYC\t4609\ta\t1\t\nRB1\t5925\ta\t-2\t\n"))
    assert table.to_dict("index") == {"a": {"MYC": 1, "RB1": -2}, "b": {"MYC": 2, "RB1": 0}}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("MYC\t4609\ta\t2\t\nMYC\t4609\ta\t0\t\n", "'a' has different values for 'MYC'"),
        ("MYC\t4609\ta\tAmp\t\nRB1\t5925\ta\t0\t\n", "should hold numbers but has 'Amp'"),
    ],
)
def test_bad_long_tables(write, rows, message):
    with pytest.raises(cm.InputError, match=message):
        cm.read_table(write(LONG + rows))


def test_a_clinical_table_that_names_a_gene_is_not_long(table, write):
    path = write(table.assign(gene=["BRCA1", "BRCA2"] * 3, mutation_type="missense").to_csv())
    assert "gene=BRCA2" in names(prepare(cm.read_table(path)))

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from pymc_coxmrf.io.tables.reading import read_table

CODED = pd.DataFrame(
    {
        "id": [7.0, 8.0, 9.0],
        "months": [1.5, np.nan, 3.0],
        "site": ["Bern", "", " Basel"],
        "grade": [2.0, 1.0, 2.0],
    }
)
WRITERS = {
    "Stata 15": pyreadstat.write_dta,
    "Stata 10, by pandas": lambda frame, path: frame.to_stata(path, write_index=False, version=114),
    "SAS transport": pyreadstat.write_xport,
    "SPSS": pyreadstat.write_sav,
    "SPSS, compressed": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_data_sets_are_known_by_their_content(tmp_path, writer):
    WRITERS[writer](CODED, tmp_path / "cohort")
    table = read_table(tmp_path / "cohort")
    assert table.to_csv(lineterminator=" ") == "id,months,site,grade 7,1.5,Bern,2.0 8,,,1.0 9,3.0,Basel,2.0 "


@pytest.mark.parametrize("save", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_labelled_codes_are_categories_in_their_order(tmp_path, save):
    labels = {"grade": {1: "low", 2: "high", 3: "unused"}, "months": {3: "end of study"}}
    save(CODED, tmp_path / "cohort", variable_value_labels=labels)
    table = read_table(tmp_path / "cohort")
    assert table["grade"].tolist() == ["high", "low", "high"]
    assert table["grade"].cat.categories.tolist() == ["low", "high"]
    assert table["months"].dropna().tolist() == [1.5, 3]


def test_values_that_spss_declares_missing(tmp_path):
    pyreadstat.write_sav(CODED.fillna(99), tmp_path / "cohort.sav", missing_ranges={"months": [99]})
    assert read_table(tmp_path / "cohort.sav")["months"].isna().tolist() == [False, True, False]

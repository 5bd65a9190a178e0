import csv
import gzip
import io

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pymc_coxmrf as cm
from tests.study.test_preparing import names, z

SERIES = """!Series_title\t"Made up; of 5' ends, mostly"
!Series_sample_id\t"GSM1 GSM2 GSM3 "

!Sample_title\t"first"\t"second"\t"third"
!Sample_geo_accession\t"GSM1"\t"GSM2"\t"GSM3"
!Sample_characteristics_ch1\t"age: 50"\t"months: 2.5"\t"age: 70"
!Sample_characteristics_ch1\t"months: 12"\t"dead (1: yes, 0: no): 1"\t"months: 30"
!Sample_characteristics_ch1\t"dead (1: yes, 0: no): 1"\t""\t"dead (1: yes, 0: no): 0"
!Sample_characteristics_ch1\t"er=pos; site=neck, left"\t"er=neg; site=arm"\t"er: NA"
!Sample_characteristics_ch2\t"age: 1"\t"age: 2"\t"pooled"
!series_matrix_table_begin
"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"
"1007_s_at"\t7.5\t8.25\t6
"0053"\t1\tnull\t4
!series_matrix_table_end
"""
NO_VALUES = SERIES[: SERIES.index('"1007')] + "!series_matrix_table_end\n"


def from_spreadsheet(delimiter):
    rows, text = csv.reader(io.StringIO(SERIES), delimiter="\t"), io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows((row + [""] * 4)[:4] for row in rows)
    return text.getvalue()


@pytest.mark.parametrize(
    "content",
    [SERIES, gzip.compress(SERIES.encode()), SERIES.encode("utf-16"), *map(from_spreadsheet, ",;\t")],
    ids=["plain", "gzip", "utf-16", "commas", "semicolons", "tabs"],
)
def test_characteristics_are_read_by_their_own_keys(write, content):
    table = cm.read_table(write(content))
    assert table.index.tolist() == ["GSM1", "GSM2", "GSM3"]
    assert table.astype(object).fillna("").to_dict("list") == {
        "title": ["first", "second", "third"],
        "age": [50, "", 70],
        "months": [12, 2.5, 30],
        "dead (1: yes, 0: no)": [1, 1, 0],
        "er": ["pos", "neg", ""],
        "site": ["neck, left", "arm", ""],
        "age (channel 2)": [1, 2, ""],
        "characteristics (channel 2)": ["", "", "pooled"],
        "1007_s_at": [7.5, 8.25, 6],
        "0053": [1, "", 4],
    }


def test_a_series_is_both_table_and_layer(write):
    path = write(SERIES)
    study = cm.prepare(path, time="months", event="dead (1: yes, 0: no)", event_value=1, layers={"e": path})
    assert names(study) == ["e:1007_s_at", "e:0053"]
    assert_allclose(study.features, z(np.array([[7.5, 1], [8.25, 2.5], [6, 4]])))


def test_a_series_without_values_is_a_clinical_table(write):
    path = write(NO_VALUES)
    assert cm.read_table(path)["months"].tolist() == [12, 2.5, 30]
    with pytest.raises(cm.InputError, match="values are in a supplementary file"):
        cm.prepare(path, time="months", event="dead (1: yes, 0: no)", event_value=1, layers={"e": path})


def test_a_quotation_mark_shifts_nothing(write):
    table = cm.read_table(write(SERIES.replace('"age: 50"', '"height: 70""')))
    assert table["months"].tolist() == [12, 2.5, 30]


def test_a_download_that_was_cut_short(write):
    with pytest.raises(cm.InputError, match="cut short"):
        cm.read_table(write(SERIES[: SERIES.index('"0053')]))

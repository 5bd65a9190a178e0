import pytest

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables.reading import read_table


@pytest.mark.parametrize(
    ("text", "index"),
    [
        ("time,event\n1.5,1\n2,0\n", [0, 1]),
        ("Patient ID,time,event\n007,1.5,1\n7,2,0\n", ["007", "7"]),
        ("time,event,subject\n1.5,1,12\n2,0,13\n", ["12", "13"]),
        ("who,time,event\nAnn,1.5,1\nBo,2,0\n", ["Ann", "Bo"]),
        (",time,event\nA,1.5,1\nB,2,0\n", ["A", "B"]),
        (",time,event\n0,1.5,1\n1,2,0\n", [0, 1]),
        ('"time" "event"\n"A" 1.5 1\n"B" 2 0\n', ["A", "B"]),
        ("#,time,event\n1,1.5,1\n2,2,0\n", [0, 1]),
    ],
)
def test_ids(write, text, index):
    table = read_table(write(text))
    assert table.index.tolist() == index
    assert table.to_dict("list") == {"time": [1.5, 2], "event": [1, 0]}


def test_saved_row_numbers_give_way_to_ids(write):
    table = read_table(write(",sample,time\n1,A,1.5\n2,B,2\n"))
    assert table.index.tolist() == ["A", "B"]
    assert table.columns.tolist() == ["time"]


def test_categories_and_genes_are_not_ids(write):
    table = read_table(write("sex,ID1,PID1\nF,1,4\nM,2,5\nF,3,6\n"))
    assert table.columns.tolist() == ["sex", "ID1", "PID1"]


def test_named_id_column(write):
    path = write("time,key\n1.5,01\n2,02\n")
    assert read_table(path, id_column="key").index.tolist() == ["01", "02"]
    with pytest.raises(InputError, match="no column 'id'; it has 'time', 'key'"):
        read_table(path, id_column="id")


def test_features_in_rows(write):
    table = read_table(write("gene,A,B\ntime,1.5,2\nTP53,3,4\n"), features_in_rows=True)
    assert table.to_dict("index") == {"A": {"time": 1.5, "TP53": 3}, "B": {"time": 2, "TP53": 4}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x,x\nA,1,2\n", r"Duplicate column names in .*: 'x'"),
        ("a,b\n1,2,3,4\n5,6,7,8\n", "column after 'b' .* has values but no name"),
        ("id,x,,y\nA,1,2,3\n", "column after 'x' .* has values but no name"),
    ],
)
def test_bad_column_names(write, text, message):
    with pytest.raises(InputError, match=message):
        read_table(write(text))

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


def test_named_encoding(write):
    path = write("id,site\nA,Łódź\n".encode("cp1250"))
    assert read_table(path, encoding="cp1250")["site"].tolist() == ["Łódź"]
    for encoding in ("utf-8", "no such"):
        with pytest.raises(InputError, match=f"with encoding='{encoding}'"):
            read_table(path, encoding=encoding)
    assert read_table(write("id,x\nA,1\n".encode("utf-8-sig")), encoding="utf-8").index.name == "id"


def test_named_delimiter(write):
    path = write("id:time:event\nA:1.5:1\nB:2:0\n")
    assert read_table(path, delimiter=":").to_dict("list") == {"time": [1.5, 2], "event": [1, 0]}
    with pytest.raises(InputError, match=r"no columns but 'id:time:event'.*delimiter="):
        read_table(path)
    with pytest.raises(InputError, match="delimiter must be one character"):
        read_table(path, delimiter="::")


@pytest.mark.parametrize("delimiter", "\t,;")
def test_pipes_within_names_separate_nothing(write, delimiter):
    text = "gene|id|kind,A\nTP53|7157|coding,1.5\nMYC|4609|coding,2.5\n".replace(",", delimiter)
    assert read_table(write(text))["A"].to_dict() == {"TP53|7157|coding": 1.5, "MYC|4609|coding": 2.5}


@pytest.mark.parametrize(
    "text",
    [
        "Hugo_Symbol,Entrez_Gene_Id,a,b\nTP53,7157,1.5,2\nMYC,4609,0.5,3\n",
        "Name,Description,a,b\nTP53,tumour protein,1.5,2\nMYC,oncogene,0.5,3\n",
        "a,b,gene\n1.5,2,TP53\n0.5,3,MYC\n",
    ],
)
def test_only_samples_become_rows(write, text):
    frame = read_table(write(text), features_in_rows=True)
    assert frame.to_dict("index") == {"a": {"TP53": 1.5, "MYC": 0.5}, "b": {"TP53": 2, "MYC": 3}}

import bz2
import gzip
import io
import lzma
import tarfile
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables import limits
from pymc_coxmrf.io.tables.cells import are_numbers
from pymc_coxmrf.io.tables.files import read_frame, read_text
from pymc_coxmrf.io.tables.reading import read_table


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


CLEAN = "id,time,site,TGFß\nA,1200.5,Zürich,-0.25\nB,30,Bern,\nC,7.25,,1.5\n"
EXPECTED = pd.DataFrame(
    {
        "id": ["A", "B", "C"],
        "time": [1200.5, 30, 7.25],
        "site": ["Zürich", "Bern", None],
        "TGFß": [-0.25, np.nan, 1.5],
    }
)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED_AS = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped({"t.csv": CLEAN}),
    "zip from a Mac": zipped({"d/": "", "d/t.csv": CLEAN, "__MACOSX/d/._t.csv": "\0", "d/.DS_Store": "\0"}),
    "gzip in a zip": zipped({"t.csv.gz": gzip.compress(CLEAN.encode())}),
    "summary rows": CLEAN + "Total,1237.75,,1.25\nMean,412.58,n = 2,0.625\n",
    "pipes": CLEAN.replace(",", "|"),
    "SAS's dots": CLEAN.replace("Bern,", "Bern,.A").replace(",,", ",.,"),
    "SPSS's nulls": CLEAN.replace("Bern,", "Bern,#NULL!").replace(",,", ",#NULL!,"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "thousands spaces": GERMAN.replace("1200", "1\u00a0200"),
    "separator line": "sep=;\n" + GERMAN,
    "title": "Our cohort\nExported 2 May, by hand\n\n" + CLEAN,
    "padded title": "Our cohort,,,\n,,,\n" + CLEAN,
    "comments": "#Patient,Time,Site,Gene\n#STRING,NUMBER,STRING,NUMBER\n#1,1,1,1\n" + CLEAN + "# end\n",
    "one wide comment": "# by me, on Monday, at noon, in Bern\n" + CLEAN,
    "many comments": "# note\n" * 500 + CLEAN,
    "commented header": "#" + CLEAN,
    "empty rows": CLEAN.replace("\nB", "\n\n,,,\n  \nB") + ",,,\n",
    "spaces": CLEAN.replace(",", " , "),
    "trailing commas": CLEAN.replace("\n", ",,\n"),
    "margin": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "markers": CLEAN.replace("Bern,", "Bern,.").replace(",,", ",[Not Available],"),
    "minus sign": CLEAN.replace("-", "−"),
    "aligned": "id time   site TGFß\n A 1200.5 Zürich -0.25\n B     30 Bern NA\n C   7.25 NA 1.5\n",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them(write, form):
    pd.testing.assert_frame_equal(read_frame(write(SAVED_AS[form])), EXPECTED)


def test_parquet_gives_its_index_as_a_column(tmp_path):
    EXPECTED.set_index("id").to_parquet(tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(read_frame(tmp_path / "t.parquet"), EXPECTED)


def test_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    path = tmp_path / "t.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["notes"]}).to_excel(book, sheet_name="cover", index=False)
        EXPECTED.to_excel(book, sheet_name="data", index=False, startrow=2)
        book.sheets["data"]["A1"] = "Our cohort"
        EXPECTED.head(1).to_excel(book, sheet_name="first", index=False)
    pd.testing.assert_frame_equal(read_frame(path), EXPECTED)
    assert len(read_table(path, sheet="first")) == 1
    with pytest.raises(InputError, match="no sheet 'other', only 'cover', 'data', 'first'"):
        read_table(path, sheet="other")


def test_without_header_and_as_text(write):
    frame = read_frame(write("# edges\n007\tNA\n 12\t\n"), header=False, as_text=True)
    assert frame.fillna("blank").to_dict("list") == {0: ["007", "12"], 1: ["NA", "blank"]}


def test_what_is_a_number():
    assert are_numbers(["7", "-.5", "1,5", "1.200,5", "1 200", "−2", "1e-05", "+3E8"]).all()
    assert not are_numbers(["", None, ".", "1.2.2020", "3a", "<0.1", "12%", "1-Mar", "NA", "e5"]).any()


def test_signs_and_none_are_categories(write):
    frame = read_frame(write("er,therapy\n+,None\n-,Tamoxifen\n"))
    assert frame.to_dict("list") == {"er": ["+", "-"], "therapy": ["None", "Tamoxifen"]}


@pytest.mark.parametrize(
    ("text", "as_point", "as_comma"),
    [("id;x\nA;1.234\nB;20\n", 1.234, 1234), ("id\tx\nA\t1,234\nB\t20\n", 1234, 1.234)],
)
def test_an_ambiguous_number_needs_the_decimal_mark(write, text, as_point, as_comma):
    with pytest.raises(InputError, match=r"'1.234' in column 'x' could be a decimal"):
        read_table(write(text))
    assert read_table(write(text), decimal=".")["x"].tolist() == [as_point, 20]
    assert read_table(write(text), decimal=",")["x"].tolist() == [as_comma, 20]


def test_another_column_can_show_the_decimal_mark(write):
    assert read_frame(write("x;y\n1.234;0,5\n20;1,5\n"))["x"].tolist() == [1234, 20]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows of data"),
        ("a,b,c\n1,2,3\n4,5,6\n4,5\n7,8,9\n", "Line 4 of .* has 2 cells where the others have 3"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8,9,1", "Line 4 of .* has 4 cells"),
        ("a,b,c,d\n1,2,3\n5,6,7\n", "header of .* has 4 cells, but most rows have 3"),
        ('a,b\n1,x\n2,"y\n3,z\n', "never closed"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\x81\x8d", "is not text"),
        (gzip.compress(CLEAN.encode())[:-12], "Cannot read"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "holds 'a.csv', 'b.csv'. Unpack it"),
        (gzip.compress(b"X\n\0\0\0\3\0\4"), r"R data file.*write\.csv"),
        (lzma.compress(b"RDX3\nX\n\0\0\0\3"), r"R data file.*write\.csv"),
        (gzip.compress(tarfile.TarInfo("study/data.txt").tobuf()), "tar archive"),
        (b"$FL2 and nothing else", "as a Stata, SAS or SPSS file"),
        (pd.DataFrame().to_parquet(), "has no columns"),
        (b"PAR1 and nothing else", "as Parquet"),
        (b"PK\x03\x04 and nothing else", "Cannot read .* not a zip file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_broken_files(write, content, message):
    with pytest.raises(InputError, match=message):
        read_frame(write(content))


@given(st.text(st.characters(min_codepoint=0xA1, max_codepoint=0xD7FF), max_size=8))
@example("喇玻盗颊喇玻")
def test_a_few_foreign_letters_among_numbers(word):
    text = f"site,x\n{word},1.5\n" + "Bern,2.25\n" * 10
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "t.csv"
        path.write_bytes(text.encode())
        assert read_text(path) == text


def test_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*absent.csv: No such file"):
        read_text(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("limit", "unit"), [("MAX_BYTES", "bytes"), ("MAX_COLUMNS", "columns"), ("MAX_CELLS", "cells")]
)
def test_limits(write, monkeypatch, limit, unit):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match=f"{unit}; the limit is 3"):
        read_frame(write(CLEAN))


def test_compression_bombs(write, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_ALLOWANCE", 1000)
    for pack in (gzip.compress, bz2.compress, lzma.compress, lambda data: zipped({"t": data})):
        with pytest.raises(InputError, match="unpacks to more than"):
            read_text(write(pack(b"0" * 10**6)))
    openpyxl.Workbook().save(tmp_path / "t.xlsx")
    with zipfile.ZipFile(tmp_path / "t.xlsx", "a", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", b"0" * 10**7)
    with pytest.raises(InputError, match="unpacks to more than"):
        read_frame(tmp_path / "t.xlsx")


@settings(max_examples=100)
@given(
    values=st.lists(st.lists(st.floats(-1e12, 1e12), min_size=3, max_size=3), min_size=2, max_size=6),
    word=st.sampled_from(["x", "St Gallen", "a, b; c", "Zürich", "5' end", "A|B", "two\nlines", "µg/l"]),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", ",,"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "Study 1\n\n", "# a, b\n"]),
)
def test_what_is_written_is_read_exactly(values, word, marks, encoding, title):
    frame = pd.DataFrame([*values, [0.5] * 3], columns=["a", "b c", "d"]).assign(note=word)
    text = title + frame.to_csv(sep=marks[0], decimal=marks[1], index=False)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "t.csv"
        path.write_bytes(text.encode(encoding))
        pd.testing.assert_frame_equal(read_frame(path), frame, check_exact=True)


@settings(max_examples=300)
@given(st.text(alphabet='ab1.,;\t"# \n', max_size=30), st.booleans())
def test_any_text_gives_a_frame_or_a_message(text, header):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "t.csv"
        path.write_text(text)
        try:
            outcome = read_frame(path, header=header)
        except InputError as error:
            outcome = str(error)
    assert isinstance(outcome, pd.DataFrame) or "t.csv" in outcome

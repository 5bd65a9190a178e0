import io

import pytest

from pymc_coxmrf.io.wording import printable
from tests.study.conftest import table
from tests.study.test_outcomes import prepare
from tests.study.test_preparing import names

__all__ = ["table"]


@pytest.mark.parametrize(("encoding", "shown"), [("utf-8", "TGFβ é ≤ 1"), ("cp1252", "TGF\\u03b2 é <= 1")])
def test_text_suits_the_outputs_encoding(monkeypatch, encoding, shown):
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    assert printable("\x1b[31mTGFβ\a é ≤ 1") == shown


def test_names_and_categories_lose_their_control_characters(table):
    table = table.rename(columns={"TP53": "\x1b[32mTP53\x1b[0m", "age": "a\x9bg\u202ee\r"})
    assert names(prepare(table.replace("III", "I\x1b]0;\aII"))) == ["age", "stage=II", "stage=I]0;II", "TP53"]

"""CSV files that are safe to open in a spreadsheet."""

import re

import pandas as pd

from pymc_coxmrf.io.paths import as_path, replace_file
from pymc_coxmrf.io.tables.files import FilePath

# What a spreadsheet would run as a formula. Some skip leading space, and a signed number is no formula.
_FORMULA = re.compile(r"(?![+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\Z)(\s*[=+@＝＋＠－-]|[\t\r\n])")


def write_csv(frame: pd.DataFrame | pd.Series, path: FilePath) -> None:
    """Write `frame` with its index. Text that looks like a formula gets an apostrophe in front."""
    safe = pd.DataFrame(frame).rename(index=_as_text, columns=_as_text)
    safe = safe.rename_axis(index=_as_text, columns=_as_text)
    for position, kind in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            safe.isetitem(position, safe.iloc[:, position].astype(object).map(_as_text))
    # With this terminator a lone carriage return in a name is quoted too, and cannot start a row.
    text = safe.to_csv(lineterminator="\r\n")
    # Excel garbles other letters than ASCII's unless the file starts with a byte-order mark.
    replace_file(as_path(path), text.encode("ascii" if text.isascii() else "utf-8-sig"))


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value

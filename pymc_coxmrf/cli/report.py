"""The report of a folder of results, to which a later command can add."""

from pathlib import Path
from typing import Any

import pandas as pd

import pymc_coxmrf as cm

FIGURES = "figures"


def write_report(
    fit: "cm.Fit", folder: Path, table: Any, layers: Any, *, figures: bool, evaluation: Any = None
) -> None:
    """What the fit does not hold is read from the folder."""
    results: dict[str, Any] = {
        name: pd.read_csv(path, converters={0: str}, keep_default_na=False, na_values=[""]).pipe(_by_name)
        for name in ("gene_sets", "graphs", "sensitivity")
        if (path := folder / f"{name}.csv").is_file()
    }
    if (path := folder / "signature.nc").is_file():
        signature = cm.load(path)
        # The report decides for itself whether the usual signature is worth showing.
        if isinstance(signature, cm.Signature) and signature.features != fit.signature().features:
            results["signature"] = signature
    destination = folder / FIGURES if figures else None
    cm.report(
        fit,
        folder / "report.html",
        table=table,
        layers=layers,
        evaluation=evaluation,
        figures=destination,
        **results,
    )


def _by_name(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_index(table.columns[0])

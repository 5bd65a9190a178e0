"""The flags that name the tables and say how to read them."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

import pymc_coxmrf as cm
from pymc_coxmrf.cli.flags import given
from pymc_coxmrf.errors import InputError


def add_table_flags(parser: ArgumentParser) -> None:
    parser.add_argument("table", type=Path, help="One row per patient: CSV, TSV, Excel or Parquet.")
    add = parser.add_argument_group("tables").add_argument
    add("--layer", type=_named, action="append", default=[], metavar="NAME=FILE", help="An omics table.")
    add("--id-column", metavar="COLUMN", help="The column of patient IDs.")
    add("--sheet", help="The sheet of a workbook.")
    add("--decimal", choices=[".", ","], metavar="MARK", help="Where the numbers leave doubt.")


def given_table(arguments: Namespace) -> Any:
    options = given(arguments, ["id_column", "sheet", "decimal"])
    return cm.read_table(arguments.table, **options) if options else arguments.table


def given_layers(arguments: Namespace) -> dict[str, Any] | None:
    layers = dict(arguments.layer)
    if len(layers) < len(arguments.layer):
        raise InputError("Each --layer needs a name of its own.")
    if arguments.decimal is not None:
        layers = {name: cm.read_table(path, decimal=arguments.decimal) for name, path in layers.items()}
    return layers or None


def _named(text: str) -> tuple[str, str]:
    name, separator, value = text.partition("=")
    if not (name and separator and value):
        raise ArgumentTypeError(f"expected NAME=FILE, not {text!r}")
    return name, value

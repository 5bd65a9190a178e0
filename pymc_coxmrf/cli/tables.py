"""The flags that name the tables and say how to read them."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

import pymc_coxmrf as cm
from pymc_coxmrf.cli.flags import given
from pymc_coxmrf.errors import InputError

TEXT_FLAGS = {
    "decimal": "The decimal mark, '.' or ',', where the numbers leave doubt.",
    "encoding": "Such as cp1250, for text that is not in UTF-8, UTF-16 or Windows-1252.",
    "delimiter": "The character between cells, or 'tab', if it is not found.",
}


def add_table_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "table", type=Path, help="One row per patient: text, Excel, Parquet, Stata, SAS or SPSS."
    )
    add = parser.add_argument_group("tables").add_argument
    add("--layer", type=_named, action="append", default=[], metavar="NAME=FILE", help="An omics table.")
    add("--id-column", metavar="COLUMN", help="The column of patient IDs.")
    add("--sheet", help="The sheet of a workbook.")
    for name, purpose in TEXT_FLAGS.items():
        add(f"--{name}", action="append", default=[], metavar="[LAYER=]VALUE", help=purpose)
    add(
        "--all-sequenced",
        action="append",
        default=[],
        metavar="LAYER",
        help="A patient who is not in this MAF has no mutation.",
    )


def given_table(arguments: Namespace) -> Any:
    options = given(arguments, ["id_column", "sheet"]) | _text_options(arguments, "")
    return cm.read_table(arguments.table, **options) if options else arguments.table


def given_layers(arguments: Namespace) -> dict[str, Any] | None:
    # Imported late, as the parser needs this module too.
    from pymc_coxmrf.io.tables.long_tables import mark_all_sequenced
    from pymc_coxmrf.io.tables.reading import read_file

    layers = dict(arguments.layer)
    if len(layers) < len(arguments.layer):
        raise InputError("Each --layer needs a name of its own.")
    if unknown := set(arguments.all_sequenced) - set(layers):
        raise InputError(f"--all-sequenced names {min(unknown)!r}, which is not a --layer.")
    for name, path in arguments.layer:
        if (options := _text_options(arguments, name)) or name in arguments.all_sequenced:
            layers[name] = read_file(path, as_layer=True, **options)
        if name in arguments.all_sequenced:
            mark_all_sequenced(layers[name], path)
    return layers or None


def _text_options(arguments: Namespace, layer: str) -> dict[str, Any]:
    """A flag holds for every file, unless it names a layer."""
    options = {}
    for name in TEXT_FLAGS:
        by_layer = {
            layer: value for layer, _, value in (text.rpartition("=") for text in getattr(arguments, name))
        }
        if unknown := set(by_layer) - {"", *dict(arguments.layer)}:
            raise InputError(f"--{name} names {min(unknown)!r}, which is not a --layer.")
        if value := by_layer.get(layer, by_layer.get("")):
            options[name] = value
    return options


def _named(text: str) -> tuple[str, str]:
    name, separator, value = text.partition("=")
    if not (name and separator and value):
        raise ArgumentTypeError(f"expected NAME=FILE, not {text!r}")
    return name, value

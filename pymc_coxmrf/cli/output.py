"""The folder for results."""

import tempfile
from argparse import Namespace
from pathlib import Path

import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.reporting.spreadsheets import write_csv


def claim_folder(arguments: Namespace, names: list[str]) -> None:
    """Make sure, before any long work, that the results can be written and will replace nothing unasked."""
    folder = arguments.out
    if not arguments.overwrite and (present := [name for name in names if (folder / name).exists()]):
        raise InputError(f"{folder} already holds {present[0]}. Choose another --out, or add --overwrite.")
    if blocked := [name for name in names if (folder / name).is_dir()]:
        raise InputError(f"Cannot write {folder / blocked[0]}: it is a folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write to the folder {folder}: {error.strerror}.") from error


def write_frames(frames: dict[str, pd.DataFrame], folder: Path) -> None:
    for name, frame in frames.items():
        write_csv(frame, folder / f"{name}.csv")

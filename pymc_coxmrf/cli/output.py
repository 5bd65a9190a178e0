"""The folder for results."""

import shutil
import tempfile
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

import pandas as pd

import pymc_coxmrf as cm
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.paths import as_path
from pymc_coxmrf.reporting.spreadsheets import write_csv

# For the tables, the report and all of a fit but its coefficients.
LEAST_BYTES = 5 * 10**6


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
    check_room(folder)


def check_room(folder: Path, coefficients: int = 0) -> None:
    """Each draw of a coefficient takes at least four bytes."""
    needed, free = LEAST_BYTES + 4 * coefficients, shutil.disk_usage(folder).free
    # Some network disks report no sizes at all.
    if free < needed and shutil.disk_usage(folder).total:
        raise InputError(
            f"The results need about {needed / 1e6:,.0f} MB, but {folder} has {free / 1e6:,.0f} MB free. "
            "Make room, or choose another --out."
        )


def save_somewhere(result: "cm.Fit", path: Path) -> None:
    """The draws may have taken hours, so if they cannot go where they should, they go where they can."""
    try:
        result.save(path)
    except (OSError, InputError) as error:
        for folder in (Path(tempfile.gettempdir()), as_path("~"), Path()):
            # A folder of its own keeps patients' outcomes from others who share the temporary one.
            with suppress(OSError):
                spare = Path(tempfile.mkdtemp(prefix="coxmrf-", dir=folder), path.name)
                try:
                    result.save(spare)
                except OSError:
                    spare.parent.rmdir()
                    continue
                raise InputError(f"{str(error).rstrip('.')}. The fit is kept in {spare}.") from error
        raise


def write_frames(frames: dict[str, pd.DataFrame], folder: Path) -> None:
    for name, frame in frames.items():
        write_csv(frame, folder / f"{name}.csv")

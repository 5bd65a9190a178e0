"""`coxmrf fit`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

import pymc_coxmrf as cm
from pymc_coxmrf.cli.flags import given_options
from pymc_coxmrf.cli.model import model_options
from pymc_coxmrf.cli.output import claim_folder, write_frames
from pymc_coxmrf.cli.tables import given_table
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.options.sampling import SamplingOptions

FIT_FILES = ["fit.nc", "summary.csv", "mandatory.csv", "subsets.csv", "report.html"]


def run(arguments: Namespace) -> None:
    saved = arguments.out / "fit.nc"
    claim_folder(arguments, [] if arguments.resume else FIT_FILES)
    if arguments.resume and not saved.is_file():
        raise InputError(f"There is no {saved} to resume.")
    table, options = given_table(arguments), model_options(arguments)
    model = (cm.build_gprior if arguments.model == "g-prior" else cm.build_model)(table, **options)
    sampling = sampling_options(arguments)
    sampling["checkpoint"] = saved if arguments.checkpoint else None
    result = _resume(cm.load(saved), model, sampling) if arguments.resume else cm.sample(model, **sampling)
    write_fit(result, arguments.out, table, options["layers"])


def sampling_options(arguments: Namespace) -> dict[str, Any]:
    return given_options(arguments, SamplingOptions) | {"progressbar": not arguments.quiet}


def _resume(earlier: "cm.Fit", model: Any, sampling: dict[str, Any]) -> "cm.Fit":
    """--draws counts the saved draws too, so that the first command can be repeated with --resume added."""
    settings, sizes = earlier.context.settings, earlier.idata["posterior"].sizes
    fixed = {"random_seed": settings["seed"], "chains": sizes["chain"]}
    fixed |= {name: settings[name] for name in ("tune", "sweeps")}
    for name, value in fixed.items():
        if sampling.pop(name, None) not in (None, value):
            raise InputError(f"--resume cannot change --{name.removeprefix('random_')}, which was {value}.")
    if "draws" in sampling:
        if sampling["draws"] <= sizes["draw"]:
            raise InputError(f"The saved run already has {sizes['draw']:,} draws. Give a larger --draws.")
        sampling["draws"] -= sizes["draw"]
    return cm.resume(earlier, model, **sampling)


def write_fit(result: "cm.Fit", folder: Path, table: Any, layers: dict[str, Any] | None = None) -> None:
    result.save(folder / "fit.nc")
    frames = {"summary": result.summary(), "mandatory": result.mandatory_summary()}
    subsets = result.subsets() if "pip" in frames["summary"] else pd.DataFrame({"features": []})
    write_frames(frames | {"subsets": subsets.assign(features=subsets["features"].map("; ".join))}, folder)
    cm.report(result, folder / "report.html", table=table, layers=layers)
    # Last, so that a closed pipe costs no files.
    print(result, end="\n\n")
    if result.context.settings["interrupted"]:
        # The draws are kept, but a script must not take the run for a finished one.
        raise KeyboardInterrupt

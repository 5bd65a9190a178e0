"""`coxmrf fit`."""

import re
from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

import pymc_coxmrf as cm
from pymc_coxmrf.cli.flags import given_options
from pymc_coxmrf.cli.model import build, model_options
from pymc_coxmrf.cli.output import check_room, claim_folder, save_somewhere, write_frames
from pymc_coxmrf.cli.prior_checks import CHECK_FILES, candidate_graphs, write_prior_checks
from pymc_coxmrf.cli.report import FIGURES, write_report
from pymc_coxmrf.cli.tables import given_table
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.wording import printable
from pymc_coxmrf.options.sampling import SamplingOptions
from pymc_coxmrf.reporting.figures import remove_figures
from pymc_coxmrf.results.copies import require_features
from pymc_coxmrf.results.gene_sets import members_of, named_sets
from pymc_coxmrf.results.lengthening import first_draws
from pymc_coxmrf.results.loading import load_fit
from pymc_coxmrf.sampling.structure import read_structure

_FINDINGS = [
    "omics_signal",
    "markers",
    "gene_sets",
    "credible_sets",
    "signature",
    "signature_baseline",
    "checks",
]
FIT_FILES = ["fit.nc", "summary.csv", "mandatory.csv", "subsets.csv", "report.html", "signature.nc"]
FIT_FILES += [f"{name}.csv" for name in _FINDINGS]


def run(arguments: Namespace) -> None:
    saved = arguments.out / "fit.nc"
    claim_folder(arguments, [] if arguments.resume else FIT_FILES + CHECK_FILES)
    if arguments.resume and not saved.is_file():
        raise InputError(f"There is no {saved} to resume.")
    table, options = given_table(arguments), model_options(arguments)
    model = build(arguments, table, options)
    # A mistake in these must show before the sampling, not after it.
    study, size = read_structure(model).study, arguments.signature or ["10"]
    recipe = study.recipe
    sets = None if arguments.gene_sets is None else named_sets(arguments.gene_sets)
    if sets is not None and members_of((study.unscreened or study).recipe, sets).empty:
        raise InputError(
            f"No feature belongs to any set of {arguments.gene_sets}. Do both use the same kind of names?"
        )
    signature = (
        int(size[0])
        if len(size) == 1 and size[0].isdecimal() and size[0] not in recipe.features.index
        else size
    )
    require_features(recipe, [] if isinstance(signature, int) else signature)
    graphs = candidate_graphs(arguments, read_structure(model).study)
    sampling = sampling_options(arguments)
    draws = (sampling.get("chains") or 4) * (sampling.get("draws") or first_draws(study))
    check_room(arguments.out, draws * len(recipe.features))
    sampling["checkpoint"] = saved if arguments.checkpoint else None
    result = _resume(load_fit(saved), model, sampling) if arguments.resume else cm.sample(model, **sampling)
    write_fit(result, arguments.out, table, options["layers"], sets, signature, figures=arguments.figures)
    if arguments.compare_graphs is not None or arguments.sensitivity:
        # These can take long, so the report was written once before them.
        write_prior_checks(arguments, result, graphs)
        write_report(result, arguments.out, table, options["layers"], figures=arguments.figures)


def sampling_options(arguments: Namespace) -> dict[str, Any]:
    return given_options(arguments, SamplingOptions) | {"progressbar": not arguments.quiet}


def _resume(earlier: "cm.Fit", model: Any, sampling: dict[str, Any]) -> "cm.Fit":
    """--draws counts the saved draws too, so that the first command can be repeated with --resume added."""
    settings, sizes = earlier.context.settings, earlier.idata["posterior"].sizes
    fixed = {"random_seed": settings["seed"], "chains": settings.get("chains", sizes["chain"])}
    fixed |= {name: settings[name] for name in ("tune", "sweeps")}
    for name, value in fixed.items():
        if sampling.pop(name, None) not in (None, value):
            raise InputError(f"--resume cannot change --{name.removeprefix('random_')}, which was {value}.")
    if "draws" in sampling:
        if sampling["draws"] <= sizes["draw"]:
            raise InputError(f"The saved run already has {sizes['draw']:,} draws. Give a larger --draws.")
        sampling["draws"] -= sizes["draw"]
    return cm.resume(earlier, model, **sampling)


def _findings(
    result: "cm.Fit", sets: dict[str, list[str]] | None, size: int | list[str], folder: Path
) -> dict[str, pd.DataFrame]:
    """Those that the model has. Files of an earlier run would not belong to this one."""
    folder.mkdir(exist_ok=True)
    for stale in ["signature.nc", *CHECK_FILES, *(f"{name}.csv" for name in _FINDINGS)]:
        (folder / stale).unlink(missing_ok=True)
    remove_figures(folder / FIGURES)
    names = [
        name
        for name in ("omics_signal", "markers", "credible_sets", "checks")
        if result.answers.get(name) is not None
    ]
    frames = {name: getattr(result, name)() for name in names}
    if "checks" in frames:
        frames["checks"] = frames["checks"].set_index(["check", "term"])
    if "credible_sets" in frames:
        frames["credible_sets"]["features"] = frames["credible_sets"]["features"].map("; ".join)
    if sets is not None and "markers" in frames:
        frames["gene_sets"] = result.gene_sets(sets).sort_values("p_value", kind="stable")
    if result.answers.get("signatures") is not None:
        signature = result.signature(size)
        signature.save(folder / "signature.nc")
        frames |= {"signature": signature.summary(), "signature_baseline": signature.baseline()}
    return frames


def write_fit(
    result: "cm.Fit",
    folder: Path,
    table: Any,
    layers: dict[str, Any] | None = None,
    sets: dict[str, list[str]] | None = None,
    signature: int | list[str] = 10,
    *,
    figures: bool = False,
) -> None:
    folders = {folder: result}
    for cause, other in result.competing.items():
        folders[folder / re.sub(r"\W", "_", f"competing_{cause}")] = other
    try:
        findings = {place: _findings(own, sets, signature, place) for place, own in folders.items()}
    finally:
        # After the gene sets, which it then keeps, and whatever became of them.
        save_somewhere(result, folder / "fit.nc")
    for place, own in folders.items():
        frames = findings[place] | {"summary": own.summary(), "mandatory": own.mandatory_summary()}
        subsets = own.subsets() if "pip" in frames["summary"] else pd.DataFrame({"features": []})
        write_frames(frames | {"subsets": subsets.assign(features=subsets["features"].map("; ".join))}, place)
        write_report(own, place, table, layers, figures=figures)
    # Last, so that a closed pipe costs no files.
    overview = result.overview()
    # That part names Python's functions.
    overview = overview._replace(sections=[part for part in overview.sections if part.title != "Next"])
    print(printable(overview.as_text()), end="\n\n")
    unfinished = len(result.competing) < len(result.context.recipe.coding.competing)
    if unfinished or any(own.context.settings["interrupted"] for own in folders.values()):
        # The draws are kept, but a script must not take the run for a finished one.
        raise KeyboardInterrupt

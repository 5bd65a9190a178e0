"""What each command does."""

import dataclasses
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.ticker import MaxNLocator

import pymc_coxmrf as cm
from pymc_coxmrf.cli.arguments import PRIOR_OPTIONS
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.wording import counted
from pymc_coxmrf.reporting.spreadsheets import write_csv
from pymc_coxmrf.study.columns import require_columns

_FIT_FILES = ["fit.nc", "summary.csv", "mandatory.csv", "subsets.csv", "report.html"]
_BAND_FILES = ["survival_lower.csv", "survival_upper.csv"]
_TABLE_OPTIONS = [
    "time", "event", "event_value", "mandatory", "features", "exclude", "strata", "subgroups", "entry",
    "intervals",
]  # fmt: skip


def fit(arguments: Namespace) -> None:
    saved = arguments.out / "fit.nc"
    _claim(arguments, [] if arguments.resume else _FIT_FILES)
    if arguments.resume and not saved.is_file():
        raise InputError(f"There is no {saved} to resume.")
    table, options = _table(arguments), _model_options(arguments)
    model = (cm.build_gprior if arguments.model == "g-prior" else cm.build_model)(table, **options)
    sampling = _sampling_options(arguments, checkpoint=saved if arguments.checkpoint else None)
    result = _resume(cm.load(saved), model, sampling) if arguments.resume else cm.sample(model, **sampling)
    _write_fit(result, arguments.out, table, options["layers"])


def _resume(earlier: "cm.Fit", model: Any, sampling: dict[str, Any]) -> "cm.Fit":
    """--draws counts the saved draws too, so that the first command can be repeated with --resume added."""
    settings, sizes = earlier.context.settings, earlier.idata["posterior"].sizes
    fixed = {"random_seed": settings["seed"], "tune": settings["tune"], "chains": sizes["chain"]}
    for name, value in fixed.items():
        if sampling.pop(name, None) not in (None, value):
            raise InputError(f"--resume cannot change --{name.removeprefix('random_')}, which was {value}.")
    if "draws" in sampling:
        if sampling["draws"] <= sizes["draw"]:
            raise InputError(f"The saved run already has {sizes['draw']:,} draws. Give a larger --draws.")
        sampling["draws"] -= sizes["draw"]
    return cm.resume(earlier, model, **sampling)


def demo(arguments: Namespace) -> None:
    _claim(arguments, [*_FIT_FILES, "cohort.csv", "graph.csv"])
    study = cm.simulate(random_seed=arguments.seed)
    write_csv(study.table, arguments.out / "cohort.csv")
    edges = pd.DataFrame(list(study.graph.edges), columns=["source", "target"])
    edges.to_csv(arguments.out / "graph.csv", index=False)
    result = cm.fit(
        study.table, time="time", event="event", graph=study.graph, **_sampling_options(arguments)
    )
    _write_fit(result, arguments.out, study.table)
    true, selected = set(study.effects.index[study.effects != 0]), set(result.select())
    print(f"Found {len(true & selected)} of {len(true)} simulated effects, and {len(selected - true)} false.")


def predict(arguments: Namespace) -> None:
    _claim(arguments, ["risk.csv", "survival.csv", "cumulative_hazard.csv", *_BAND_FILES])
    result, table = cm.load(arguments.fit), _table(arguments)
    offset = None
    if arguments.offset is not None:
        frame = table if isinstance(table, pd.DataFrame) else cm.read_table(table)
        require_columns(frame, [arguments.offset], "the table")
        offset = frame[arguments.offset]
    options = _given(arguments, ["method", "extrapolate", "drop_unmatched"])
    prediction = result.predict(table, layers=_layers(arguments), offset=offset, **options)
    times = arguments.times or _round_times(result.context.grid.follow_up.min())
    frames = {"risk": prediction.risk().to_frame(), "survival": prediction.survival(times)}
    frames["cumulative_hazard"] = prediction.cumulative_hazard(times)
    if arguments.method != "mpm":
        frames["risk"]["risk_lower"], frames["risk"]["risk_upper"] = prediction.risk_band()
        frames["survival_lower"], frames["survival_upper"] = prediction.survival_band(times)
    else:
        # Bands from an earlier run would not belong to these curves.
        for stale in _BAND_FILES:
            (arguments.out / stale).unlink(missing_ok=True)
    frames["risk"]["median_survival"] = prediction.median_survival()
    if arguments.method != "mpm":
        frames["risk"]["median_lower"], frames["risk"]["median_upper"] = prediction.median_survival_band()
    _write_frames(frames, arguments.out)
    print(f"Predicted for {counted(len(frames['risk']), 'patient')}.")


def _round_times(end: float) -> list[float]:
    ticks = (float(f"{tick:.6g}") for tick in MaxNLocator(10, steps=[1, 2, 5]).tick_values(0, end))
    return [tick for tick in ticks if 0 < tick <= end]


def evaluate(arguments: Namespace) -> None:
    _claim(arguments, ["scores.csv", "comparison.csv", "frequency.csv", "splits.csv"])
    result = cm.evaluate(
        _table(arguments),
        fitter=cm.fit_gprior if arguments.model == "g-prior" else cm.fit,
        cache=arguments.out / "fits",
        **_model_options(arguments),
        # Without a fixed seed, a second run would draw other splits instead of resuming.
        **_sampling_options(arguments, random_seed=arguments.seed or 0),
        repeats=arguments.splits,
        **_given(arguments, ["test_share", "folds", "horizon"]),
    )
    comparisons = {metric: result.compare(metric=metric) for metric in result.scores}
    frames = {name: getattr(result, name) for name in ("scores", "frequency", "splits")}
    _write_frames(frames | {"comparison": pd.concat(comparisons, names=["score"])}, arguments.out)
    print(result, end="\n\n")


def _claim(arguments: Namespace, names: list[str]) -> None:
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


def _write_fit(result: "cm.Fit", folder: Path, table: Any, layers: dict[str, Any] | None = None) -> None:
    result.save(folder / "fit.nc")
    frames = {"summary": result.summary(), "mandatory": result.mandatory_summary()}
    subsets = result.subsets() if "pip" in frames["summary"] else pd.DataFrame({"features": []})
    _write_frames(frames | {"subsets": subsets.assign(features=subsets["features"].map("; ".join))}, folder)
    cm.report(result, folder / "report.html", table=table, layers=layers)
    # Last, so that a closed pipe costs no files.
    print(result, end="\n\n")
    if result.context.settings["interrupted"]:
        # The draws are kept, but a script must not take the run for a finished one.
        raise KeyboardInterrupt


def _write_frames(frames: dict[str, pd.DataFrame], folder: Path) -> None:
    for name, frame in frames.items():
        write_csv(frame, folder / f"{name}.csv")


def _given(arguments: Namespace, names: Any) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _table(arguments: Namespace) -> Any:
    options = _given(arguments, ["id_column", "sheet", "decimal"])
    return cm.read_table(arguments.table, **options) if options else arguments.table


def _layers(arguments: Namespace) -> dict[str, Any] | None:
    layers = dict(arguments.layer)
    if len(layers) < len(arguments.layer):
        raise InputError("Each --layer needs a name of its own.")
    if arguments.decimal is not None:
        layers = {name: cm.read_table(path, decimal=arguments.decimal) for name, path in layers.items()}
    return layers or None


def _model_options(arguments: Namespace) -> dict[str, Any]:
    options = _given(arguments, _TABLE_OPTIONS) | {"layers": _layers(arguments)}
    if arguments.graph:
        options["graph"] = cm.load_graph(arguments.graph, **_given(arguments, ["ids", "min_score"]))
    elif _given(arguments, ["ids", "min_score"]):
        raise InputError("--ids and --min-score need a --graph.")
    screening = _given(arguments, ["prescreen", "prescreen_by"])
    if screening and arguments.model != "g-prior":
        raise InputError("--prescreen and --prescreen-by need --model g-prior.")
    return options | screening | {"preprocessing": _preprocessing(arguments), "priors": _priors(arguments)}


def _preprocessing(arguments: Namespace) -> dict[str, Any] | None:
    settings = [(layer, "log2", True) for layer in arguments.log2]
    for name in ("variance_share", "prevalence"):
        settings += [(layer, name, share) for layer, share in getattr(arguments, name)]
    steps: dict[str, dict[str, Any]] = {}
    for named, name, value in settings:
        for layer in [named] if named else dict(arguments.layer) or [""]:
            steps.setdefault(layer, {})[name] = value
    return {layer: cm.Preprocessing(**values) for layer, values in steps.items()} or None


def _priors(arguments: Namespace) -> Any:
    kind, given = cm.GPriors if arguments.model == "g-prior" else cm.Priors, _given(arguments, PRIOR_OPTIONS)
    for name in given.keys() - {field.name for field in dataclasses.fields(kind)}:
        raise InputError(f"--{name.replace('_', '-')} does not apply to --model {arguments.model}.")
    return kind(**given)


def _sampling_options(arguments: Namespace, **more: Any) -> dict[str, Any]:
    options = _given(arguments, ["draws", "tune", "chains", "cores"])
    return options | {"random_seed": arguments.seed, "progressbar": not arguments.quiet} | more

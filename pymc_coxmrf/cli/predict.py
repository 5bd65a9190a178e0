"""`coxmrf predict`."""

from argparse import Namespace

import pandas as pd
from matplotlib.ticker import MaxNLocator

import pymc_coxmrf as cm
from pymc_coxmrf.cli.flags import given
from pymc_coxmrf.cli.output import claim_folder, write_frames
from pymc_coxmrf.cli.tables import given_layers, given_table
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.wording import counted
from pymc_coxmrf.results.prediction import Prediction
from pymc_coxmrf.study.columns import require_columns

_INCIDENCE = "cumulative_incidence.csv"
_BAND_FILES = ["survival_lower.csv", "survival_upper.csv"]


def run(arguments: Namespace) -> None:
    claim_folder(arguments, ["risk.csv", "survival.csv", "cumulative_hazard.csv", _INCIDENCE, *_BAND_FILES])
    result, table = cm.load(arguments.fit), given_table(arguments)
    offset = None
    if arguments.offset is not None:
        frame = table if isinstance(table, pd.DataFrame) else cm.read_table(table)
        require_columns(frame, [arguments.offset], "the table")
        offset = frame[arguments.offset]
    options = given(arguments, ["method", "extrapolate", "drop_unmatched", "rescale"])
    if not isinstance(result, cm.Fit) and options.pop("method", "average") != "average":
        raise InputError("A signature is one model, and takes no --method.")
    prediction = result.predict(table, layers=given_layers(arguments), offset=offset, **options)
    times = arguments.times or _round_times(prediction.grid.follow_up.min())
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
    (arguments.out / _INCIDENCE).unlink(missing_ok=True)
    if (coding := prediction.design.recipe.coding).competing:
        causes = {
            cause: _incidence(prediction, times, cause, arguments.method != "mpm")
            for cause in (coding.events[0], *coding.competing)
        }
        frames["cumulative_incidence"] = pd.concat(causes, names=["cause"])
    write_frames(frames, arguments.out)
    print(f"Predicted for {counted(len(frames['risk']), 'patient')}.")


def _incidence(prediction: Prediction, times: list[float], cause: str, bands: bool) -> pd.DataFrame:
    frames = {"incidence": prediction.cumulative_incidence(times, cause)}
    if bands:
        frames["lower"], frames["upper"] = prediction.cumulative_incidence_band(times, cause=cause)
    return pd.DataFrame(
        {name: frame.rename_axis(frame.index.name or "patient").stack() for name, frame in frames.items()}
    )


def _round_times(end: float) -> list[float]:
    ticks = (float(f"{tick:.6g}") for tick in MaxNLocator(10, steps=[1, 2, 5]).tick_values(0, end))
    return [tick for tick in ticks if 0 < tick <= end]

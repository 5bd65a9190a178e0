"""Carrying a run through to a `Fit`: within the memory, until it converges, and without losing its draws."""

import logging
import math
import tempfile
from pathlib import Path

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables.files import FilePath
from pymc_coxmrf.results.family import Family
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.results.log_likelihood import add_if_small
from pymc_coxmrf.results.netcdf import check_destination
from pymc_coxmrf.sampling import memory
from pymc_coxmrf.sampling.diagnostics import shortfall
from pymc_coxmrf.sampling.run import Run
from pymc_coxmrf.sampling.sampler import MANY_ROWS
from pymc_coxmrf.study.study import Study

log = logging.getLogger("pymc_coxmrf")

# A run starts with fewer draws past each of these numbers of features, as they cost more to make and keep.
# So does one with many rows.
DRAWS, _HALVED_PAST = 1000, (500, 30_000)
# By default a run is lengthened until it converges, up to this many times its first length.
LONGEST_RUN = 32
# A long run repays better proposals.
DRAWS_PER_TUNING_DRAW = 30
_MARGIN, _LEAST_GROWTH, _MOST_GROWTH, _LARGEST_TRACE = 1.25, 1.5, 4.0, 3
# Lengthening, summarising and saving each need about as much again as the draws.
_COPIES = 2


def first_draws(study: Study) -> int:
    halvings = sum(len(study.recipe.features) > limit for limit in _HALVED_PAST)
    return DRAWS >> max(halvings, len(study.time) > MANY_ROWS)


def finish(family: Family, run: Run, draws: int, checkpoint: FilePath | None) -> Fit:
    """Add so many draws, and then more if the run is one that goes on until it converges."""
    if checkpoint is not None:
        check_destination(checkpoint)
    if (most := _most_draws(family, run)) < run.draws + draws:
        raise InputError(
            f"{run.chains} chains of {run.draws + draws:,} draws need about "
            f"{_bytes_per_draw(family, run) * (run.draws + draws) / 1e9:,.1f} GB of memory; there is room "
            f"for {most:,} draws in each. Ask for fewer draws= with more sweeps= between them, or for fewer "
            "chains=, features or intervals=."
        )
    try:
        try:
            return _lengthened(family, run, draws, checkpoint)
        except KeyboardInterrupt:
            if not run.draws:
                raise
            run.settings["interrupted"] = True
            return _lengthened(family, run, 0, None)
    except (Exception, KeyboardInterrupt) as error:
        if run.draws:
            _rescue(run, error)
        raise


def _lengthened(family: Family, run: Run, draws: int, checkpoint: FilePath | None) -> Fit:
    while True:
        run.extend(draws, None if checkpoint is None else lambda: _save(family, run, checkpoint))
        fit = family.as_fit(run)
        try:
            warnings, draws = fit.warnings, _prepare_longer(family, run, fit)
        except Exception as error:
            fit.answers.record_failure("the diagnostics", error)
            return fit
        if not draws:
            if run.keeps_pointwise:
                add_if_small(fit.idata, fit.answers)
            for warning in warnings:
                log.warning("%s", warning)
            return fit
        # It holds on to the shorter trace.
        del fit


def _prepare_longer(family: Family, run: Run, fit: Fit) -> int:
    """The draws to add, if any. The trace grows only so far; beyond that it is thinned here."""
    settings = run.settings
    allowed = settings.get("most_sweeps", 0) / (run.draws * settings["sweeps"])
    if settings["interrupted"] or allowed <= 1 or (need := shortfall(fit.diagnostics)) <= 1:
        return 0
    factor, kept, thinnings = min(max(_MARGIN * need, _LEAST_GROWTH), _MOST_GROWTH, allowed), run.draws, 0
    while run.compiled_only and factor * kept > _LARGEST_TRACE * first_draws(family.study):
        kept, thinnings = (kept + 1) // 2, thinnings + 1
    draws = math.ceil((factor - 1) * kept)
    if kept + draws > _most_draws(family, run):
        log.warning("Not converged yet, but there is no memory for more draws. Give more sweeps= instead.")
        return 0
    if run.progressbar:
        log.warning("Not converged yet: running %.1f times as long.", factor)
    for _ in range(thinnings):
        run.thin()
    return draws


def _bytes_per_draw(family: Family, run: Run) -> int:
    # Lee's model draws its coefficients afterwards.
    later = 0 if "beta" in run.trace.values else 8 * run.chains * len(family.study.recipe.features)
    return _COPIES * (run.trace.bytes_per_draw + later)


def _most_draws(family: Family, run: Run) -> int:
    return (memory.room() + run.draws * run.trace.bytes_per_draw) // _bytes_per_draw(family, run)


def _save(family: Family, run: Run, checkpoint: FilePath) -> None:
    fit = family.as_fit(run)
    if run.keeps_pointwise:
        add_if_small(fit.idata, fit.answers)
    try:
        fit.save(checkpoint)
    except (OSError, InputError) as error:
        log.warning("The checkpoint was not saved, but sampling goes on: %s", error)


def _rescue(run: Run, error: BaseException) -> None:
    """No `Fit` can be made, so leave the bare draws where a notebook and a script can each find them."""
    error.idata = idata = run.idata  # type: ignore[attr-defined]
    error.add_note("The draws are in this exception's .idata (in a notebook, sys.last_exc.idata).")
    try:
        path = Path(tempfile.mkdtemp(prefix="coxmrf-")) / "draws.nc"
        path.write_bytes(idata.to_netcdf(engine="h5netcdf"))
        error.add_note(f"They were also saved to {path}, which xarray.open_datatree reads.")
    except (OSError, ValueError, MemoryError) as failure:
        error.add_note(f"They could not be saved: {failure}")

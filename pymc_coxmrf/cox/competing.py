"""Competing events. The likelihood is a product over the causes, so each has a model and a fit of its own."""

from collections.abc import Callable
from contextlib import suppress

import pymc as pm

from pymc_coxmrf.cox.model import declare
from pymc_coxmrf.cox.priors import Priors
from pymc_coxmrf.io.tables.files import FilePath
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.sampling.structure import read_structure


def add_competing(fit: Fit, fitter: Callable[[str, pm.Model, int], Fit], checkpoint: FilePath | None) -> Fit:
    """Give the fit those of its competing events, from a function of each one's value, model and seed."""
    structure = read_structure(fit.model)
    study, done, seed = structure.study, fit, fit.context.settings["seed"]
    # Ctrl-C must not cost the causes that are done.
    with suppress(KeyboardInterrupt):
        for place, cause in enumerate(() if study.secondary else study.recipe.coding.competing, 1):
            if done.context.settings["interrupted"]:
                break
            own = study.for_cause(cause)
            with pm.Model(coords=own.coords, model=None) as model:
                declare(own, structure.priors or Priors())
            fit.competing[cause] = done = fitter(cause, model, (seed + place) % 2**32)
            if checkpoint is not None:
                fit.save(checkpoint)
    return fit

"""The pointwise log-likelihood, as ArviZ wants it."""

import xarray as xr

from pymc_coxmrf.findings.pointwise import pointwise_log_likelihood
from pymc_coxmrf.findings.posterior import Posterior
from pymc_coxmrf.results.answers import Answers

# Draws × patients. Beyond this, 100 MB, the terms are worked out only on request.
MOST_TERMS = 25_000_000


def add_if_small(idata: xr.DataTree, answers: Answers) -> None:
    posterior = answers.posterior
    if posterior is not None and len(posterior.beta) * len(posterior.study.patients) <= MOST_TERMS:
        try:
            add_log_likelihood(idata, posterior)
        except Exception as error:
            answers.record_failure("the pointwise log-likelihood", error)


def add_log_likelihood(idata: xr.DataTree, posterior: Posterior) -> None:
    draws = idata["posterior"]
    name = next(name for name, values in idata["observed_data"].items() if "outcome_part" in values.dims)
    coords = {"chain": draws["chain"], "draw": draws["draw"], "patient": posterior.study.patients.to_numpy()}
    terms = pointwise_log_likelihood(posterior).reshape(*map(len, coords.values()))
    idata["log_likelihood"] = xr.Dataset({name: (tuple(coords), terms)}, coords)

"""What is particular to a fit of the Cox-MRF model."""

import xarray as xr

from pymc_coxmrf.cox.subset import with_subset
from pymc_coxmrf.cox.training import summarise_training
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.results.family import Family, TrainingSummary
from pymc_coxmrf.sampling.structure import unwrapped


class CoxMRF(Family):
    name = "Cox-MRF"
    with_subset = with_subset

    def check_names(self) -> None:
        named, study = self.model.named_vars, self.study
        if unwrapped(named.get("h")) is not unwrapped(self.structure.inputs("likelihood")["h"]):
            raise InputError('The likelihood\'s baseline must be the variable named "h".')
        if "beta" not in named and study.features.size:
            raise InputError('The features\' coefficients must be a variable named "beta".')
        if "mandatory" not in named and study.covariates.size:
            raise InputError(
                'The study has mandatory covariates, so the model needs a variable named "mandatory".'
            )

    def describe_priors(self) -> list[str]:
        if not (scales := self.structure.inputs("beta")):
            return self.baseline_in_words()
        spike = f"SD {self.in_words(scales['tau'])}" if "tau" in scales else "a point mass"
        heavy = len(self.structure.fixed(scales["slab_widths"])) > 1
        slab = f"{'heavy-tailed slab of scale' if heavy else 'slab SD'} {self.in_words(scales['slab'])}"
        return [f"Coefficients: spike {spike}, {slab}.", *self.baseline_in_words()]

    def summarise(self, posterior: xr.Dataset, seed: int) -> TrainingSummary:
        return summarise_training(self.structure, posterior)

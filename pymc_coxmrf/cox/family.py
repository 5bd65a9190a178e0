"""What is particular to a fit of the Cox-MRF model."""

import numpy as np
import xarray as xr

from pymc_coxmrf.cox.subset import with_subset
from pymc_coxmrf.cox.training import summarise_training
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.wording import span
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
        inputs, fixed, sentences = self.structure.inputs, self.structure.fixed, []
        if scales := inputs("beta"):
            widths, weights = fixed(scales["slab_widths"]), fixed(scales["slab_weights"])
            slab = f"normal with SD {self.in_words(scales['slab'])}"
            if len(widths) > 1:
                usual = fixed(scales["slab"])
                sds = ", ".join(
                    f"{width:g} × a learned SD" if usual is None else span(width * usual) for width in widths
                )
                slab = (
                    f"a mixture of normals with SDs {sds} (weights {', '.join(map('{:g}'.format, weights))})"
                )
            if np.any(fixed(scales["unit"]) != 1):
                slab += ", doubled between a binary feature's two levels"
            spike = f"normal with SD {self.in_words(scales['tau'])}" if "tau" in scales else "zero"
            if spike_prior := inputs("tau"):
                scale = self.in_words(spike_prior["tau_scale"])
                spike = f"normal, with a learned SD whose prior is half-normal with scale {scale}"
                if absent := 1 - fixed(spike_prior["tau_weights"])[-1]:
                    spike += f", or with probability {absent:.2f} a twentieth of that"
            sentences += [
                f"Included features' log hazard ratios per SD: {slab}.",
                f"Excluded features': {spike}.",
            ]
        if mandatory := inputs("mandatory"):
            sentences.append(
                f"Mandatory coefficients: normal, SD {self.in_words(mandatory['mandatory_sd'])} per SD."
            )
        return sentences + self.baseline_in_words()

    def summarise(self, posterior: xr.Dataset, seed: int) -> TrainingSummary:
        return summarise_training(self.structure, posterior)

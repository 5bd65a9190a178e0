"""The four questions that a fit answers besides its inclusion probabilities."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from os import PathLike
from typing import Self

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.findings.credible_sets import LEVEL, credible_sets
from pymc_coxmrf.findings.posterior import Posterior
from pymc_coxmrf.findings.projection import Projections, choose_features, project
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.options.study import Layers
from pymc_coxmrf.results.answers import LARGEST_STORED_SIGNATURE, Answers
from pymc_coxmrf.results.context import Context
from pymc_coxmrf.results.copies import copies_of, require_features, with_copies
from pymc_coxmrf.results.gene_sets import GeneSets, any_included, gene_set_table, named_sets, ratio_table
from pymc_coxmrf.results.selection import check_level
from pymc_coxmrf.results.signature import Signature
from pymc_coxmrf.results.training import rebuild_posterior
from pymc_coxmrf.sampling.draws import flat

LARGEST_SIGNATURE = 500


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """The part of `Fit` that needs the training patients, or answers that were saved from them."""

    idata: xr.DataTree
    context: Context
    model: pm.Model | None = None
    answers: Answers = field(default_factory=Answers)
    competing: dict[str, Self] = field(default_factory=dict)

    @cached_property
    def _posterior(self) -> xr.Dataset:
        return self.idata["posterior"].to_dataset()

    @property
    def _others(self) -> list[Self]:
        """The competing events' fits, in the order of their values."""
        return [
            self.competing[cause] for cause in self.context.recipe.coding.competing if cause in self.competing
        ]

    def for_cause(self, cause: object) -> Self:
        """The fit of a competing event, with its own selection and findings.

        Parameters
        ----------
        cause
            One of the values given as `competing`.

        Returns
        -------
        Fit
        """
        coding = self.context.recipe.coding
        if (place := coding.place_of(cause)) and coding.competing[place - 1] not in self.competing:
            raise InputError(
                f"This fit does not hold that of {cause!r}. Finish a stopped run with cm.resume."
            )
        return self.competing[coding.competing[place - 1]] if place else self

    def with_training(self, training: Table | None, layers: Layers = None) -> Posterior | None:
        """The draws beside the training patients, which a loaded fit has only if it is given their tables."""
        if training is None or self.answers.posterior is not None:
            return self.answers.posterior
        return rebuild_posterior(self.idata, self.context, self.answers, training, layers)

    def omics_signal(
        self, level: float = 0.95, *, training: Table | None = None, layers: Layers = None
    ) -> pd.DataFrame:
        """Do the features add to the clinical model?

        Parameters
        ----------
        level
            The probability of the credible intervals.
        training, layers
            The tables that were fitted. Only a fit that version 0.1 saved needs them.

        Returns
        -------
        pandas.DataFrame
            Rows "all" and each layer. `sd`, `sd_lower` and `sd_upper` give the SD over patients of their
            log hazard beyond the mandatory covariates'. `p_value` is a permutation test's, at least 0.001.
            Judge by it: among many features the SD stays above 0 even on noise.
        """
        check_level(level)
        by_layer = self.answers.require("omics_signal", self.with_training(training, layers))
        by_layer = by_layer.groupby(level=0, sort=False)
        shares = {"sd": 0.5, "sd_lower": (1 - level) / 2, "sd_upper": (1 + level) / 2}
        columns = {name: by_layer["sd"].quantile(share) for name, share in shares.items()}
        return pd.DataFrame(columns | {"p_value": by_layer["p_value"].first()}).rename_axis("layer")

    def markers(
        self, level: float = 0.95, *, training: Table | None = None, layers: Layers = None
    ) -> pd.DataFrame:
        """Which features go with survival? Each is put alone into a Cox model with the mandatory covariates.

        Parameters
        ----------
        level
            The confidence level of the intervals.
        training, layers
            The tables that were fitted. Only a fit that version 0.1 saved needs them.

        Returns
        -------
        pandas.DataFrame
            One row for every feature, strongest first: `hazard_ratio` per unit, `hr_lower`, `hr_upper`,
            `p_value` and `q_value`. The markers, with a q-value of at most 0.05, have a `programme`: the
            strongest of those that are co-expressed with them. `pip` and `joint_rank` are the joint model's.

        Examples
        --------
        >>> markers = fit.markers().query("q_value <= 0.05")
        >>> markers.groupby("programme").size()
        """
        fits = self.answers.require("markers", self.with_training(training, layers))
        table = ratio_table(fits, fits["scale"], level).join(fits[["p_value", "q_value"]])
        table["programme"] = fits["programme"].where(fits["programme"] != "").astype("str")
        table = table.join(fits[["pip", "joint_rank", "unit"]]).assign(
            copies=copies_of(self.context.recipe, fits.index)
        )
        return table.sort_values("p_value", kind="stable").rename_axis("feature")

    def gene_sets(
        self, sets: GeneSets, level: float = 0.95, *, training: Table | None = None, layers: Layers = None
    ) -> pd.DataFrame:
        """Which pathways go with survival? As `markers`, for the mean of each set's standardised features.

        Parameters
        ----------
        sets
            A dict of lists of genes or features, one such list, or the path of a GMT file.
        level
            The confidence level of the intervals.
        training, layers
            The tables that were fitted. A loaded fit needs them for sets that it was not asked before saving.

        Returns
        -------
        pandas.DataFrame
            By set, `hazard_ratio` per SD of the mean, `hr_lower`, `hr_upper`, `p_value`, `q_value`,
            `direction`, the `layer` that shows it best and the `leading` features. `pip`, `prior_pip` and
            `bayes_factor` ask something else: whether any member is needed given all other features.
        """
        posterior = self.with_training(training, layers)
        table = gene_set_table(
            named_sets(sets), self.context, self._posterior, self.answers, posterior, level
        )
        return table.sort_values("p_value", kind="stable") if isinstance(sets, str | PathLike) else table

    def credible_sets(
        self, level: float = LEVEL, *, training: Table | None = None, layers: Layers = None
    ) -> pd.DataFrame:
        """Which are needed, given all the others? Small sets of correlated features that each hold one.

        Parameters
        ----------
        level
            The least probability that a set holds a feature that is included.
        training, layers
            The tables that were fitted. A loaded fit needs them for another level than the default.

        Returns
        -------
        pandas.DataFrame
            One row for each set: its `features`, likeliest first, with any that are identical to them; their
            number; its `probability`, `prior_probability` and `bayes_factor`; and the least `correlation` of
            a member with the first.
        """
        check_level(level)
        posterior, prior = self.with_training(training, layers), self.context.prior_sample
        if prior is None:
            raise InputError("Credible sets need a model whose indicators are sampled.")
        if level == LEVEL:
            rows = self.answers.require("credible_sets", posterior)
        else:
            rows = credible_sets(posterior or self.answers.require_posterior(), level)
        sets = [members.to_numpy() for _, members in rows.groupby("set")["feature"]]
        evidence = any_included(flat(self._posterior["gamma"]), sets, prior)
        recipe = self.context.recipe
        names = [with_copies(recipe, recipe.features.index[members]) for members in sets]
        columns = {
            "features": pd.Series(names, dtype=object).to_numpy(),
            "size": np.array([len(members) for members in names], int),
            "probability": evidence["pip"],
            "prior_probability": evidence["prior_pip"],
            "bayes_factor": evidence["bayes_factor"],
            "correlation": rows.groupby("set")["correlation"].first().to_numpy(),
        }
        return pd.DataFrame(columns, pd.RangeIndex(1, len(sets) + 1, name="set"))

    def signature(
        self, k: int | Iterable[str] = 10, *, training: Table | None = None, layers: Layers = None
    ) -> Signature:
        """What should an assay measure? The posterior, projected onto a few features and the covariates.

        Parameters
        ----------
        k
            How many features to choose, at most, or their names.
        training, layers
            The tables that were fitted. A loaded fit needs them for names, or for more than 30 features.

        Returns
        -------
        Signature

        Examples
        --------
        >>> signature = fit.signature(10)
        >>> signature.predict_survival(new_patients, [12, 60])
        >>> print(signature.formula())
        """
        posterior, names = self.with_training(training, layers), self.context.recipe.features.index
        if isinstance(k, Iterable):
            wanted = [k] if isinstance(k, str) else list(dict.fromkeys(k))
            require_features(self.context.recipe, wanted)
            size = len(wanted)
            projections = project(
                posterior or self.answers.require_posterior(), names.get_indexer(wanted), [size], named=True
            )
        elif not isinstance(k, Integral) or isinstance(k, bool) or k < 0:
            raise InputError(f"k must be a number of features or a list of their names, not {k!r}.")
        elif (size := min(int(k), len(names))) <= LARGEST_STORED_SIGNATURE:
            projections = Projections(**self.answers.require("signatures", posterior))
        else:
            posterior = posterior or self.answers.require_posterior()
            if size >= min(self.context.patients // 2, LARGEST_SIGNATURE):
                raise InputError(
                    f"k must be below {LARGEST_SIGNATURE}, and below half the number of patients."
                )
            projections = project(posterior, choose_features(posterior, size), [size])
        others = tuple(other._alongside(projections, size, training, layers) for other in self._others)
        setting = self.answers.require("setting", posterior) | {"named": isinstance(k, Iterable)}
        return replace(Signature.of(self.context.recipe, projections, size, setting), others=others)

    def _alongside(self, given: Projections, size: int, training: Table | None, layers: Layers) -> Signature:
        """A competing event's signature on the same features, so that one assay serves for all causes."""
        known, name = self.answers.known, "signatures_alongside"
        own = Projections(**known[name]) if name in known else None
        if (
            own is None
            or size not in own.sizes
            or not np.array_equal(own.features[:size], given.features[:size])
        ):
            posterior = self.with_training(training, layers) or self.answers.require_posterior()
            own = project(posterior, given.features, given.sizes, named=True)
            if len(given.sizes) > 1:
                known[name] = own._asdict()
        return Signature.of(self.context.recipe, own, size, self.answers.require("setting"))

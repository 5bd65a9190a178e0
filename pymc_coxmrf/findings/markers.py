"""Which features and sets of them go with survival, each on its own beside the mandatory covariates."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pymc_coxmrf._typing import Floats
from pymc_coxmrf.findings.clinical import ClinicalModel
from pymc_coxmrf.findings.one_at_a_time import false_discovery_rates, fit_each
from pymc_coxmrf.findings.posterior import Posterior
from pymc_coxmrf.findings.programmes import programme_leads

FALSE_DISCOVERY_RATE = 0.05
_LEADING = 5


def markers(posterior: Posterior) -> pd.DataFrame:
    """`fit_each` for every feature, with its q-value, programme and place in the joint model."""
    posterior.require_plain_effects()
    study, clinical = posterior.unscreened, posterior.clinical
    terms = study.recipe.features
    table = posterior.single_fits.set_axis(terms.index)
    q_values, order = false_discovery_rates(table["p_value"]), np.argsort(table["p_value"].to_numpy())
    found = order[q_values.to_numpy()[order] <= FALSE_DISCOVERY_RATE]
    programmes = np.full(len(terms), "", object)
    programmes[found] = terms.index[found[programme_leads(clinical.unexplained(study.features[:, found]))]]
    following = pd.Series(np.abs(posterior.omics_risk @ study.features), terms.index)
    return table.assign(
        q_value=q_values,
        programme=programmes,
        pip=pd.Series(posterior.pip, posterior.study.recipe.features.index),
        joint_rank=following.rank(ascending=False, method="first").astype(int),
        scale=terms["scale"],
        unit=terms["unit"],
    )


def set_effects(
    clinical: ClinicalModel, features: Floats, members: pd.DataFrame, singly: pd.DataFrame
) -> pd.DataFrame:
    """`fit_each` for the mean of each set's features, per SD of that mean.

    Each member has its `set`, `layer`, `name`, the position of its `feature` and its `sign` against that.
    More of a gene's transcript, copies and mutations need not act alike, so each layer has a mean of its own.
    A layer needs half as many members as the fullest, or one mutated gene would speak for all its pathways.
    The set is given the best of those means, with its p-value multiplied by their number.
    """
    sizes = members.groupby(["set", "layer"])["feature"].transform("size")
    members = members.assign(weight=members["sign"] / sizes)[
        2 * sizes >= sizes.groupby(members["set"]).transform("max")
    ]
    parts = members.groupby(["set", "layer"], sort=False)
    part = parts.ngroup().to_numpy()
    scores = (
        csr_array((members["weight"], (part, members["feature"])), (parts.ngroups, features.shape[1]))
        @ features.T
    ).T
    fits = fit_each(clinical, scores / np.maximum(scores.std(axis=0, ddof=1), 1e-4))
    fits = fits.join(parts.size().index.to_frame(index=False))
    fits["p_value"] = (fits["p_value"] * fits.groupby("set")["p_value"].transform("count")).clip(upper=1)

    evidence = (singly["beta"] * np.sqrt(singly["information"])).to_numpy()[members["feature"]]
    members = members.assign(
        part=part, agreement=members["sign"] * evidence * np.sign(fits["beta"].to_numpy())[part]
    )
    leading = (
        members[members["agreement"] > 0]
        .sort_values("agreement", ascending=False)
        .groupby("part")
        .head(_LEADING)
    )
    fits["leading"] = leading.groupby("part")["name"].agg("; ".join).reindex(fits.index, fill_value="")
    return fits.sort_values("p_value", kind="stable").drop_duplicates("set").set_index("set")

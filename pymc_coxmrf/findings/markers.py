"""Which features and sets of them go with survival, each on its own beside the mandatory covariates."""

import numpy as np
import pandas as pd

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
    clinical: ClinicalModel, features: Floats, sets: list[pd.DataFrame], singly: pd.DataFrame
) -> pd.DataFrame:
    """`fit_each` for the mean of each set's features, per SD of that mean.

    A set has a row for each member, with its `layer`, the position of its `feature` and its `sign`.
    More of a gene's transcript, copies and mutations need not act alike, so each layer has a mean of its own.
    A layer needs half as many members as the fullest, or one mutated gene would speak for all its pathways.
    The set is given the best of those means, with its p-value multiplied by their number.
    """
    parts = []
    for number, rows in enumerate(sets):
        layers = [members for _, members in rows.groupby("layer", sort=False)]
        parts += [(number, members) for members in layers if 2 * len(members) >= max(map(len, layers))]
    scores = np.empty((len(features), len(parts)), order="F")
    for score, (_, members) in zip(scores.T, parts, strict=True):
        score[:] = features[:, members["feature"]] @ members["sign"].to_numpy() / len(members)
    scores /= np.maximum(scores.std(axis=0, ddof=1), 1e-4)
    fits = fit_each(clinical, scores).assign(set=[part[0] for part in parts])
    fits["p_value"] = (fits["p_value"] * fits.groupby("set")["p_value"].transform("count")).clip(upper=1)
    best = fits.sort_values("p_value", kind="stable").drop_duplicates("set").sort_values("set")
    evidence = (singly["beta"] * np.sqrt(singly["information"])).to_numpy()
    leading = []
    for position, beta in best["beta"].items():
        members = parts[position][1]
        agreement = np.sign(beta) * members["sign"].to_numpy() * evidence[members["feature"]]
        order = np.argsort(-agreement)[:_LEADING]
        leading.append("; ".join(members.index[order[agreement[order] > 0]]))
    return best.assign(
        layer=[parts[row][1]["layer"].iloc[0] for row in best.index], leading=leading
    ).set_index("set")

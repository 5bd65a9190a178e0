"""Which terms are checked for proportional hazards, linearity and influence, and when to raise a flag."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from pymc_coxmrf._typing import Floats, Ints
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.findings.check_statistics import CheckedModel, TiedModel
from pymc_coxmrf.findings.markers import FALSE_DISCOVERY_RATE
from pymc_coxmrf.findings.one_at_a_time import false_discovery_rates
from pymc_coxmrf.findings.posterior import Posterior
from pymc_coxmrf.findings.submodel import heavily_tied
from pymc_coxmrf.io.wording import listed

RISK_SCORE = "omics risk score"
PROPORTIONAL, LINEAR, INFLUENCE = "proportional hazards", "linearity", "influence"
# The chance of any flag of each kind in a sound cohort, shared equally among the terms.
# Influence is no test, and has a rule of its own.
_LEVELS = {PROPORTIONAL: 0.03, LINEAR: 0.01, INFLUENCE: np.inf}
_MOST_SELECTED, _MARKERS_PER_KIND = 20, 3
# One patient can take a finding from the first p-value to the second, but not undo a z of ten.
_FOUND, _LOST, _BEYOND_DOUBT = 0.01, 0.05, 100
_LEAST_LOSS, _CLEAR_Z = 6, 3
# With fewer events that tell about a term, as for a rare mutation, the tests reject too often.
_FEWEST_EVENTS = 5
_COLUMNS = {"check": "str", "term": "str", "role": "str", "p_value": float, "flagged": bool, "patient": "str"}


class Term(NamedTuple):
    name: str
    role: str
    model: CheckedModel
    positions: Ints


def checks(posterior: Posterior, features: Sequence[str] | None = None) -> pd.DataFrame:
    """A row for each check of each term. `features` takes the place of the leading markers."""
    rows = []
    for term in _terms(posterior, _leading_markers(posterior) if features is None else features):
        name, role, model, positions = term
        enough = model.telling_events(positions) >= _FEWEST_EVENTS
        rows.append((PROPORTIONAL, name, role, model.proportional_hazards(positions), enough, ""))
        rows.append((LINEAR, name, role, model.linearity(positions), enough, ""))
        rows.extend(_influence(term, posterior.study.patients))
    table = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS).dropna(subset="p_value")
    tests = table.groupby("check")["p_value"].transform("size")
    table["flagged"] &= table["p_value"] * tests < table["check"].map(_LEVELS).astype(float)
    return table.reset_index(drop=True)


def residuals(posterior: Posterior, name: str) -> pd.DataFrame:
    """One column's residuals, by row of the outcome, in the model in which it is checked."""
    study, recipe = posterior.study, posterior.unscreened.recipe
    score = pd.DataFrame({"centre": 0.0, "scale": 1.0}, [RISK_SCORE] if posterior.beta.shape[1] else [])
    centres, scales = (
        pd.concat([recipe.covariates[part], recipe.features[part], score[part]]) for part in score
    )
    if name not in scales.index:
        known = listed(scales.index[scales.index.str.startswith(str(name))]) or f"{RISK_SCORE!r}, a feature"
        raise InputError(f"There is no column {name!r} in the model. Choose {known} or another covariate.")
    names = [*recipe.covariates.index, *_selected(posterior)]
    if name == RISK_SCORE:
        model = _model(posterior, [], posterior.left_out_risk)
    else:
        model = _model(posterior, [*_selected(posterior), *{name} - {*names}])
    column, outcome = names.index(name) if name in names else -1, study.outcome
    schoenfeld = np.full(len(outcome), np.nan)
    schoenfeld[model.risk_sets.events] = model.scaled_schoenfeld[:, column]
    values = {
        "entry": outcome.start,
        "time": outcome.stop,
        "event": outcome.event,
        "value": model.columns[:, column] * scales[name] + centres[name],
        "martingale": model.likelihood.residuals,
        "schoenfeld": schoenfeld / scales[name],
        "dfbeta": model.dfbeta[outcome.subject, column] / scales[name],
    }
    return pd.DataFrame(values, study.patients[outcome.subject])


def _terms(posterior: Posterior, markers: Sequence[str]) -> Iterator[Term]:
    covariates, selected = posterior.study.recipe.covariates, _selected(posterior)
    model, last = _model(posterior, selected), np.array([-1])
    # A categorical covariate is tested as a whole.
    for (_, label), positions in covariates.groupby(["layer", "label"], sort=False).indices.items():
        yield Term(
            label if len(positions) > 1 else covariates.index[positions[0]], "mandatory", model, positions
        )
    for position, name in enumerate(selected, len(covariates)):
        yield Term(name, "selected", model, np.array([position]))
    for name in markers:
        if name not in selected:
            yield Term(name, "marker", _model(posterior, [*selected, name]), last)
    if posterior.beta.shape[1] > len(selected) and not posterior.unscaled:
        model = _model(posterior, [], posterior.left_out_risk)
        # A score that predicts nothing has no assumptions to break.
        if model.coefficients[-1] > _CLEAR_Z * np.sqrt(model.covariance[-1, -1]):
            yield Term(RISK_SCORE, "score", model, last)


def _model(posterior: Posterior, features: list[str], *scores: Floats) -> CheckedModel:
    study, clinical = posterior.unscreened, posterior.clinical
    by_patient = np.column_stack(
        [study.features[:, study.recipe.features.index.get_indexer(features)], *scores]
    )
    columns = np.hstack([clinical.covariates, by_patient[clinical.outcome.subject]])
    kind = TiedModel if heavily_tied(clinical.risk_sets) else CheckedModel
    return kind(clinical.risk_sets, columns, clinical.offset)


def _selected(posterior: Posterior) -> list[str]:
    pip = pd.Series(posterior.pip, posterior.study.recipe.features.index)
    return [] if posterior.unscaled else list(pip[pip > 0.5].nlargest(_MOST_SELECTED).index)


def _leading_markers(posterior: Posterior) -> list[str]:
    """The strongest of each layer, and apart from them those of its binary features, such as mutations."""
    if posterior.unscaled or not posterior.beta.shape[1]:
        return []
    study, p_values = posterior.unscreened, posterior.single_fits["p_value"]
    found = p_values[false_discovery_rates(p_values) <= FALSE_DISCOVERY_RATE].sort_values().index
    terms = study.recipe.features.iloc[found]
    binary = np.array([len(np.unique(study.features[:, column])) == 2 for column in found], bool)
    return list(terms.groupby([terms["layer"], binary]).head(_MARKERS_PER_KIND).index)


def _influence(term: Term, patients: pd.Index) -> Iterator[tuple[str, str, str, float, bool, str]]:
    """For a term with an effect: the patient without whom the evidence is weakest, and its p-value then."""
    name, role, model, positions = term
    if role == "score" or model.wald(positions) > _BEYOND_DOUBT:
        return
    if chdtrc(len(positions), whole := model.evidence(positions)) < _FOUND:
        least, patient = min((model.evidence(positions, one), one) for one in model.suspects(positions))
        p_value = float(chdtrc(len(positions), least))
        yield (
            INFLUENCE,
            name,
            role,
            p_value,
            p_value > _LOST and whole - least > _LEAST_LOSS,
            str(patients[patient]),
        )

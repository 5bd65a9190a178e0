"""What a fit says about its checks, with the remedies."""

import pandas as pd

from pymc_coxmrf.findings.checks import INFLUENCE, LINEAR, PROPORTIONAL

_FLAGS = {
    PROPORTIONAL: (
        "Hazards are not proportional for {}. Such a hazard ratio is an average over the follow-up: see how "
        "it changes with cm.plots.schoenfeld. For a hazard ratio in each period, name the column and the "
        "cut points, as in varying=['grade'], periods=[12, 36] (--varying, --periods)."
    ),
    LINEAR: (
        "The effect is not linear for {}. See its shape with cm.plots.martingale, and transform the column "
        "or cut it into categories."
    ),
    INFLUENCE: "One patient makes the finding for {}. Check their values, and refit without them.",
}
_CLEAR = "fit.checks() raised no flag for proportional hazards, linearity or single patients' influence."


def describe_checks(checks: pd.DataFrame | None) -> str:
    """Empty if nothing was checked."""
    if checks is None or checks.empty:
        return ""
    sentences = []
    for check, sentence in _FLAGS.items():
        terms = [
            f"{row.term} (p = {row.p_value:.1g}{f' without {row.patient}' if row.patient else ''})"
            for row in checks[checks["flagged"] & (checks["check"] == check)].itertuples()
        ]
        if terms:
            sentences.append(sentence.format(", ".join(terms)))
    return " ".join(sentences) or _CLEAR

"""Terms written out, for those who will work out a risk without this package."""

import pandas as pd

from pymc_coxmrf.study import taming
from pymc_coxmrf.study.recipe import Recipe


def term_values(recipe: Recipe) -> pd.Series:
    """How each covariate's and feature's value comes from its column, in Python with NumPy's functions."""
    values = {name: _value(term) for name, term in recipe.covariates.iterrows()}
    bounds = zip(*taming.bounds(recipe.features), strict=True)
    for (name, term), (lower, upper) in zip(recipe.features.iterrows(), bounds, strict=True):
        held = recipe.tame and pd.isna(term[taming.KNOTS[0]]) and pd.isna(term["gap"])
        values[name] = f"clip({_value(term)}, {lower:.8g}, {upper:.8g})" if held else _value(term)
    return pd.Series(values, dtype="str")


def _value(term: pd.Series) -> str:
    text = f"layers[{term['layer']!r}][{term['label']!r}]" if term["layer"] else f"table[{term['label']!r}]"
    if term["level"]:
        return f"({text} == {term['level']!r})"
    if term["log2"]:
        text = f"log2({text} + 1)"
    if pd.notna(term[taming.KNOTS[0]]):
        knots, scores = (
            ", ".join(f"{x:.8g}" for x in term[names]) for names in (taming.KNOTS, taming.SCORES)
        )
        text = f"interp({text}, [{knots}], [{scores}])"
    return text

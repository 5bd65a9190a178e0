"""Whether new patients were measured on the training scale, and what to do if they were not."""

import numpy as np
import pandas as pd

from pymc_coxmrf._typing import Bools
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.wording import counted, listed
from pymc_coxmrf.study.missing_codes import without_codes
from pymc_coxmrf.study.statistics import MOST_STEPS, measured
from pymc_coxmrf.study.taming import KNOTS
from pymc_coxmrf.study.terms import TERM_COLUMNS, Levels, Tables, raw_blocks
from pymc_coxmrf.study.unassessed import without_unassessed

# In SDs from the training mean: an unusual value, an unusual cohort, and a value that no one has.
UNUSUAL, SHIFTED, ABSURD = 3, 4, 25
# So many patients are a cohort, and so many features an omics table, in which one outlier is no surprise.
COHORT, OMICS = 5, 100
FEWEST_TO_RESCALE = 20
# Logged counts can lie within the range of raw ones, but they spread this many times less.
NARROWER = 5


def without_new_codes(terms: pd.DataFrame, tables: Tables, levels: Levels, account: list[str]) -> Tables:
    ranges = terms[terms["level"] == ""].drop_duplicates(["layer", "label"]).set_index("label")
    ranges.loc[ranges["log2"], ["low", "high"]] = 2 ** ranges.loc[ranges["log2"], ["low", "high"]] - 1
    result = {}
    for layer, frame in tables.items():
        frame = without_unassessed(frame, terms["label"][terms["layer"] == layer], layer, levels, account)
        own = ranges[ranges["layer"] == layer]
        result[layer] = without_codes(frame, own.index, account, own)
    return result


def check_scale(terms: pd.DataFrame, tables: Tables, levels: Levels, *, mandatory: bool) -> None:
    for _, own in terms[terms["level"] == ""].drop_duplicates(["layer", "label"]).groupby("layer"):
        if (off := _off_scale(own, tables, levels, mandatory)).any():
            first = own[off].iloc[0]
            seen = np.nanmedian(next(raw_blocks(own[off].iloc[:1], tables, levels))[1])
            known = (
                f"{first['low']:.4g} to {first['high']:.4g}"
                if pd.notna(first["low"])
                else f"about {first['centre']:.4g}"
            )
            remedy = (
                "" if mandatory else ", or standardise a whole cohort on itself with rescale=True (--rescale)"
            )
            raise InputError(
                f"The new patients seem to be on another scale than the training patients in "
                f"{listed(own.index[off], 3)}. The first has a median of {seen:.4g}, where training had "
                f"{known}. Give them in the same units and coding{remedy}."
            )


def rescaled(terms: pd.DataFrame, tables: Tables, levels: Levels, tame: bool) -> pd.DataFrame:
    """The terms, with each continuous one tamed and standardised as the new patients themselves suggest."""
    if len(tables[""]) < FEWEST_TO_RESCALE or terms["group"].any():
        raise InputError(
            f"rescale needs at least {counted(FEWEST_TO_RESCALE, 'patient')}, and a fit without subgroups."
        )
    was_tamed = terms[KNOTS[0]].notna()
    # The other platform may come logged already, and ranks do not mind.
    chosen = terms[_is_continuous(terms)].assign(usual=np.nan, log2=False)
    always = (was_tamed | terms["log2"])[chosen.index].to_numpy()
    own = measured(chosen, tables, levels, tame=tame, always=always)
    # A feature that this platform lacks, or does not see vary, is average in everyone.
    blank = ~(own["scale"] > 0)
    own.loc[blank, ["fill", "centre", "scale", "low", "high"]] = [0, 0, np.inf, -np.inf, np.inf]
    return pd.concat([terms.drop(index=own.index), own[list(TERM_COLUMNS)]]).loc[terms.index]


def _is_continuous(terms: pd.DataFrame) -> pd.Series:
    is_steps = (terms[["low", "high"]] % 1 == 0).all(axis="columns") & (
        terms["high"] - terms["low"] <= MOST_STEPS
    )
    return terms[KNOTS[0]].notna() | (terms["gap"].isna() & ~is_steps & (terms["level"] == ""))


def _off_scale(terms: pd.DataFrame, tables: Tables, levels: Levels, mandatory: bool) -> Bools:
    """Which of one layer's terms are off the scale, judged one by one and then together."""
    patients, continuous = len(tables[""]), _is_continuous(terms).to_numpy()
    outside, observed = np.zeros((2, patients, len(terms)), bool)
    alone, narrow = np.zeros((2, len(terms)), bool)
    for positions, values in raw_blocks(terms, tables, levels):
        block = terms.iloc[positions]
        low, high, centre, scale = block[["low", "high", "centre", "scale"]].to_numpy().T
        tamed, known = block[KNOTS[0]].notna().to_numpy(), ~np.isnan(values)
        beyond, sds = ~((values >= low) & (values <= high)) & known, abs(values - centre) / scale
        # A rare value of a few is far from the mean, but still a step from the others.
        sds = np.where(
            continuous[positions] | np.isnan(low), sds, abs(values - centre) / (high - low) * UNUSUAL
        )
        outside[:, positions], observed[:, positions] = beyond & (tamed | (sds > UNUSUAL)), known
        count = known.sum(axis=0)
        limit = np.where(count >= COHORT, SHIFTED, ABSURD if mandatory or len(terms) < OMICS else np.inf)
        alone[positions] = ~tamed & (2 * (beyond & (sds > limit)).sum(axis=0) > count)
        # Two values that have become 1 and 2, say, from 0 and 1.
        recoded = beyond.sum(axis=0) >= (1 if mandatory else np.maximum(COHORT, count / 4))
        alone[positions] |= recoded & (block["gap"].to_numpy() == high - low) & ~tamed
        if patients >= FEWEST_TO_RESCALE:
            spread = np.fmax.reduce(values) - np.fmin.reduce(values)
            usual = np.where(tamed, block[KNOTS[-2]] - block[KNOTS[1]], 3 * scale)
            narrow[positions] = (spread > 0) & (NARROWER * spread < usual)

    outside, observed = outside & continuous, observed & continuous
    counts = observed.sum(axis=1)
    # The fewer the features, the likelier that a real patient is extreme in most of them.
    strange = outside.sum(axis=1) > counts / 2 + 1.2 * np.sqrt(counts)
    if patients >= COHORT and 2 * outside.sum() > counts.sum():
        strange[:] = True
    if 2 * (narrow & continuous).sum() > max(continuous.sum(), COHORT):
        alone |= narrow & continuous
    return np.asarray(alone | (2 * outside[strange].sum(axis=0) > strange.sum()))

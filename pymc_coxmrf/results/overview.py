"""What a printed fit says that it found, in the order of a user's questions."""

import pandas as pd

from pymc_coxmrf.findings.markers import FALSE_DISCOVERY_RATE
from pymc_coxmrf.findings.signal import ALL, PERMUTATIONS
from pymc_coxmrf.io.wording import counted, listed
from pymc_coxmrf.results.assumptions import describe_checks
from pymc_coxmrf.results.display import Section, with_copy_counts
from pymc_coxmrf.results.findings import Findings
from pymc_coxmrf.results.gene_sets import RATIOS
from pymc_coxmrf.results.numbers import ratio
from pymc_coxmrf.results.summary import CLINICAL, IF_INCLUDED

SIGNIFICANT = 0.05
_FEWEST_ROWS, _MOST_ROWS, _MOST_PROGRAMMES, _MOST_SETS = 5, 25, 6, 5


def signal_sentence(fit: Findings) -> str:
    """Empty if the fit has no such answer."""
    if fit.answers.get("omics_signal") is None:
        return ""
    signal = fit.omics_signal()
    whole, layers = signal.loc[ALL], signal.drop(ALL)
    baseline = "add to the clinical model" if len(fit.context.recipe.covariates) else "go with survival"
    if whole.p_value > SIGNIFICANT:
        return f"No evidence that the features {baseline} ({p_in_words(whole.p_value)})."
    sentence = (
        f"The features {baseline} ({p_in_words(whole.p_value)}): their part of the log hazard has an SD of "
        f"{whole.sd:.2f} ({whole.sd_lower:.2f} to {whole.sd_upper:.2f})."
    )
    by_layer = "; ".join(f"{name} {row.sd:.2f}, {p_in_words(row.p_value)}" for name, row in layers.iterrows())
    return f"{sentence} By layer: {by_layer}." if len(layers) > 1 else sentence


def sections(fit: Findings, summary: pd.DataFrame, mandatory: pd.DataFrame) -> list[Section]:
    markers = None if fit.answers.get("markers") is None else fit.markers()
    found = [] if markers is None else [_prognostic(fit, markers)]
    if len(summary):
        found.append(_needed(fit, summary))
    if len(mandatory):
        table = _ratios(mandatory, RATIOS, "hazard ratio")
        if mandatory[CLINICAL[0]].notna().all() and len(summary):
            table = table.join(_ratios(mandatory, CLINICAL, "without the features"))
        averaged = "Averaged over the omics risk that the data leave open." * bool(
            mandatory["attenuation"].min() < 1
        )
        found.append(Section("Mandatory covariates", averaged, _with_units(table, mandatory)))
    if assumptions := describe_checks(fit.answers.get("checks")):
        found.append(Section("Assumptions", assumptions))
    if markers is not None:
        found.append(Section("Next", _advice(fit, markers, summary)))
    return found


def _prognostic(fit: Findings, markers: pd.DataFrame) -> Section:
    markers = markers[markers["q_value"] <= FALSE_DISCOVERY_RATE]
    covariates = fit.context.recipe.covariates["label"].unique()
    title = "Prognostic: each feature on its own" + (
        f", adjusted for {listed(covariates)}" if len(covariates) else ""
    )
    text = f"{counted(len(markers), 'marker')} at a false discovery rate of {FALSE_DISCOVERY_RATE:.0%}."
    if markers.empty:
        return Section(title, text)
    sizes = markers["programme"].value_counts()
    leads = markers[markers.index.isin(sizes.index)]
    if (sizes > 1).any():
        programmes = counted((sizes > 1).sum(), "programme")
        text += f" {sizes[sizes > 1].sum():,} of them rise and fall together, in {programmes}."
    # Each layer's best marker is shown too, or hundreds of transcripts would hide a mutation.
    best = markers.groupby(fit.context.recipe.features["layer"]).head(1)
    shown = markers[markers.index.isin([*leads.index[:_MOST_PROGRAMMES], *best.index])]
    table = _ratios(shown, RATIOS, "hazard ratio").assign(
        q_value=shown["q_value"].map("{:.1g}".format), pip=shown["pip"]
    )
    if (sizes > 1).any():
        own = shown["programme"] == shown.index
        table["programme"] = (
            shown["programme"]
            .map(sizes)
            .map(lambda size: counted(size, "marker"))
            .where(own, "with " + shown["programme"])
        )
    table = _with_units(table.dropna(axis=1, how="all"), shown)
    return Section(title, text, table.rename(with_copy_counts(fit.context.recipe)))


def _needed(fit: Findings, summary: pd.DataFrame) -> Section:
    if "pip" not in summary:
        top = summary.head(2 * _FEWEST_ROWS)
        return Section(
            "Largest effects, given all the other features",
            "",
            _with_units(_ratios(top, RATIOS, "hazard ratio"), top),
        )
    selected, carried = int(summary["selected"].sum()), summary.index[summary["carried"]]
    text = f"Selected (PIP > 0.5): {selected:,}."
    if len(carried):
        text += f" Marked *: {len(carried):,} carried by their neighbours in the graph."
    if fit.answers.get("credible_sets") is not None and len(sets := fit.credible_sets().query("size > 1")):
        text += "".join(
            f" One of {listed(row.features, 3)} is needed, with probability {row.probability:.2f}."
            for row in sets.head(_MOST_SETS).itertuples()
        )
    top = summary.head(min(max(selected + 2, _FEWEST_ROWS), _MOST_ROWS))
    table = top[["pip"]].assign(own_bayes_factor=top["own_bayes_factor"].map(_bayes_factor))
    table = _with_units(table.join(_ratios(top, IF_INCLUDED, "hazard ratio if included")), top)
    labels = with_copy_counts(fit.context.recipe)
    labels |= {name: f"{labels.get(name, name)} *" for name in carried}
    return Section("Needed: given all the other features", text, table.rename(labels))


def _advice(fit: Findings, markers: pd.DataFrame, summary: pd.DataFrame) -> str:
    count = (markers["q_value"] <= FALSE_DISCOVERY_RATE).sum()
    selected = summary["selected"].sum() if "selected" in summary else 0
    signal = fit.answers.get("omics_signal") is not None and fit.omics_signal().p_value[ALL] <= SIGNIFICANT
    if not (count or selected or signal):
        return (
            f"With {counted(fit.context.events, 'event')}, small effects may have been missed: "
            "fit.markers() has each feature's interval. A signature from this fit is unlikely to predict."
        )
    why = (
        "A marker can have a low PIP, since correlated features stand in for it. " if count > selected else ""
    )
    return (
        f"{why}Report fit.markers() and fit.gene_sets(sets) for what goes with survival, and "
        "fit.credible_sets() for what is needed. fit.signature(10) gives features for an assay, and "
        "cm.evaluate tells how well they predict."
    )


def _ratios(table: pd.DataFrame, columns: list[str], title: str) -> pd.DataFrame:
    texts = [ratio(*row) for row in table[columns].to_numpy()]
    return pd.DataFrame({title: texts}, table.index)


def _with_units(shown: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    return shown.assign(unit=table["unit"])


def _bayes_factor(value: float) -> str:
    return (
        ""
        if pd.isna(value)
        else "> 1000"
        if value > 1000
        else f"{value:.3g}"
        if value >= 10
        else f"{value:.2g}"
    )


def p_in_words(value: float) -> str:
    return f"p {'≤' if value * (PERMUTATIONS + 1) < 1.5 else '='} {value:.2g}"

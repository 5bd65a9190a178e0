"""The short summary that a fit shows in a terminal or a notebook."""

import textwrap
from html import escape
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr

from pymc_coxmrf.io.wording import counted, listed
from pymc_coxmrf.results.context import Context
from pymc_coxmrf.sampling.diagnostics import LARGEST_PIP_ERROR, LARGEST_R_HAT, SMALLEST_ESS, shortfall
from pymc_coxmrf.sampling.settings import WORKER_KILLED
from pymc_coxmrf.study.recipe import Recipe

_WIDTH = 100
OWN_DESIGN = (
    "The linear predictor does not hold the coefficients just as study.features @ beta and "
    "study.covariates @ mandatory, so hazard ratios and predictions must be worked out from fit.idata."
)


class Section(NamedTuple):
    title: str
    text: str
    table: pd.DataFrame | None = None


class Overview(NamedTuple):
    signal: str
    headline: str
    warnings: list[str]
    sections: list[Section]
    notes: dict[str, list[str]]

    def as_text(self) -> str:
        parts = [textwrap.fill(text, _WIDTH) for text in (self.signal, self.headline) if text]
        parts += [textwrap.fill(f"WARNING: {text}", _WIDTH) for text in self.warnings]
        for title, text, table in self.sections:
            lines = [
                title,
                _indented(text, "  "),
                "" if table is None else textwrap.indent(as_text(table), "  "),
            ]
            parts.append("\n".join(filter(None, lines)))
        for title, sentences in self.notes.items():
            parts.append("\n".join([title, *(_indented(text, "    ") for text in sentences)]))
        return "\n\n".join(parts)

    def as_html(self) -> str:
        parts = [f"<p><b>{escape(self.signal)}</b></p><p>{escape(self.headline)}</p>"]
        parts += [f'<p style="color:#d55e00"><b>Warning:</b> {escape(text)}</p>' for text in self.warnings]
        for title, text, table in self.sections:
            parts.append(f"<p><b>{escape(title)}.</b> {escape(text)}</p>")
            parts.append("" if table is None else table.rename_axis(None).to_html(float_format=_number))
        parts += [f"<p><b>{title}.</b> {escape(' '.join(texts))}</p>" for title, texts in self.notes.items()]
        return f"<div>{''.join(parts)}</div>"


def with_copy_counts(recipe: Recipe) -> dict[str, str]:
    """Labels for the features that stand for identical columns, so that none is taken for a single gene."""
    counts = recipe.copies["of"].value_counts()
    return {str(name): f"{name} (+{count:,} identical)" for name, count in counts.items()}


def as_text(table: pd.DataFrame) -> str:
    return str(table.rename_axis(None).to_string(float_format=_number))


def _indented(text: str, later_lines: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent="  ", subsequent_indent=later_lines)


def _number(value: float) -> str:
    return f"{value:.3f}" if abs(value) < 1000 else f"{value:.2e}"


def headline(context: Context) -> str:
    coding = context.recipe.coding
    causes = f" Hazard ratios are cause-specific, for {listed(coding.events)}." if coding.competing else ""
    return (
        f"{context.model} fit: {counted(context.patients, 'patient')}, {counted(context.events, 'event')}, "
        f"{counted(len(context.recipe.features), 'feature')}. Intervals are 95%.{causes}"
    )


def notes(context: Context, posterior: xr.Dataset, diagnostics: pd.DataFrame) -> dict[str, list[str]]:
    found = {
        "Diagnostics": _diagnostics(diagnostics, posterior) + list(context.step_notes),
        "Priors": list(context.prior_notes),
        "Data": list(context.account),
    }
    return {title: sentences for title, sentences in found.items() if sentences}


def _diagnostics(diagnostics: pd.DataFrame, posterior: xr.Dataset) -> list[str]:
    verdict = "Converged" if diagnostics["converged"].all() else "Not converged"
    # An indicator can pass on the precision of its PIP alone; its R-hat and ESS then say nothing.
    judged = diagnostics[
        diagnostics["shortfall"].gt(1)
        | diagnostics["r_hat"].le(LARGEST_R_HAT) & diagnostics["ess"].ge(SMALLEST_ESS)
    ]
    chains, draws = (counted(posterior.sizes[name], name) for name in ("chain", "draw"))
    sentences = [
        f"{verdict}: {chains} of {draws}, "
        f"largest R-hat {judged['r_hat'].max():.3f}, smallest ESS {judged['ess'].min():,.0f}."
    ]
    for name, label in [("model_size", "Model size"), ("log_likelihood", "Log-likelihood")]:
        if name in posterior:
            r_hat, ess, need = diagnostics.loc[name, ["r_hat", "ess", "shortfall"]]
            quality = "constant" if need == 0 else f"R-hat {r_hat:.3f}, ESS {ess:,.0f}"
            sentences.append(f"{label}: mean {float(posterior[name].mean()):.1f}, {quality}.")
    return sentences


def warnings(context: Context, diagnostics: pd.DataFrame, idata: xr.DataTree) -> list[str]:
    posterior = idata["posterior"]
    stats: Any = idata.children.get("sample_stats", {})
    found, sample = [OWN_DESIGN] if context.unscaled else [], context.prior_sample
    if sample is not None and (favoured := int((sample.inclusion > 0.5).sum())):
        found.append(
            f"The prior alone selects {counted(favoured, 'feature')}, before seeing any outcome. "
            "Their selection is no evidence: read own_bayes_factor, or leave a and b to be calibrated."
        )
    if sample is not None and not sample.mixed:
        found.append(
            "The prior has modes that its simulation cannot cross, so prior_pip is unreliable. Lower b."
        )
    if context.settings["interrupted"]:
        cause = f"{WORKER_KILLED} " if context.settings.get("worker_killed") else ""
        found.append(
            f"{cause}Sampling was interrupted; these are the draws made until then. "
            "cm.resume(fit) or --resume finishes the run."
        )
    if "diverging" in stats and (divergences := int(stats["diverging"].sum())):
        found.append(
            f"NUTS had {counted(divergences, 'divergence')}. Reparametrise the terms that you added."
        )
    if posterior.sizes["chain"] == 1:
        found.append("Not converged: one chain cannot show convergence, which takes at least two to compare.")
    if len(failed := diagnostics[diagnostics["shortfall"] > 1]):
        worst = failed.nlargest(3, "shortfall")
        examples = "; ".join(
            f"{name}: error {LARGEST_PIP_ERROR * row.shortfall**0.5:.3f}"
            if name.startswith("gamma[")
            else f"{name}: R-hat {row.r_hat:.3f}, ESS {row.ess:,.0f}"
            for name, row in worst.iterrows()
        )
        more = round(posterior.sizes["draw"] * min(max(shortfall(diagnostics), 2), 20), -2) or 1000
        found.append(
            f"Not converged: {len(failed):,} of the {len(diagnostics):,} quantities checked miss R-hat ≤ "
            f"{LARGEST_R_HAT} or ESS ≥ {SMALLEST_ESS}, or for a PIP an error ≤ {LARGEST_PIP_ERROR} "
            f"({examples}). Add draws with cm.resume(fit, "
            f"draws={more:.0f}), or repeat the command with --resume --draws "
            f"{more + posterior.sizes['draw']:.0f}."
        )
    return found

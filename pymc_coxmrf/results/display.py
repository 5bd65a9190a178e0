"""The short summary that a fit shows in a terminal or a notebook."""

import textwrap
from html import escape
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr

from pymc_coxmrf.io.wording import counted
from pymc_coxmrf.results.context import Context
from pymc_coxmrf.sampling.diagnostics import LARGEST_R_HAT, SMALLEST_ESS, shortfall

_FEWEST_ROWS, _MOST_ROWS = 10, 25
_SHOWN = ["pip", "pip_mcse", "prior_pip", "beta_mpm", "hazard_ratio", "hr_lower", "hr_upper"]
_WIDTH = 100
OWN_DESIGN = (
    "The linear predictor does not hold the coefficients just as study.features @ beta and "
    "study.covariates @ mandatory, so hazard ratios and predictions must be worked out from fit.idata."
)


class Overview(NamedTuple):
    headline: str
    warnings: list[str]
    tables: dict[str, pd.DataFrame]
    notes: dict[str, list[str]]

    def as_text(self) -> str:
        parts = [self.headline, *(textwrap.fill(f"WARNING: {text}", _WIDTH) for text in self.warnings)]
        for title, table in self.tables.items():
            parts.append(f"{title}\n{table.rename_axis(None).to_string(float_format=_number)}")
        for title, sentences in self.notes.items():
            lines = [
                textwrap.fill(text, _WIDTH, initial_indent="  ", subsequent_indent="    ")
                for text in sentences
            ]
            parts.append("\n".join([title, *lines]))
        return "\n\n".join(parts)

    def as_html(self) -> str:
        parts = [f"<p><b>{escape(self.headline)}</b></p>"]
        parts += [f'<p style="color:#d55e00"><b>Warning:</b> {escape(text)}</p>' for text in self.warnings]
        for title, table in self.tables.items():
            parts.append(
                f"<p><b>{escape(title)}</b></p>{table.rename_axis(None).to_html(float_format=_number)}"
            )
        parts += [f"<p><b>{title}.</b> {escape(' '.join(texts))}</p>" for title, texts in self.notes.items()]
        return f"<div>{''.join(parts)}</div>"


def _number(value: float) -> str:
    return f"{value:.3f}" if abs(value) < 1000 else f"{value:.2e}"


def overview(
    context: Context,
    idata: xr.DataTree,
    summary: pd.DataFrame,
    mandatory: pd.DataFrame,
    diagnostics: pd.DataFrame,
) -> Overview:
    posterior = idata["posterior"].to_dataset()
    headline = (
        f"{context.model} fit: {counted(context.patients, 'patient')}, "
        f"{counted(context.events, 'event')}, {counted(len(summary), 'feature')}."
    )
    selected = int(summary["selected"].sum()) if "selected" in summary else None
    if selected is not None:
        headline += f" Selected (PIP > 0.5): {selected:,}."
    top = summary.head(min(max((selected or 0) + 3, _FEWEST_ROWS), _MOST_ROWS))
    tables = {
        "Top features (hazard ratios per unit, averaged over models, with 95% intervals)": top,
        "Mandatory covariates": mandatory,
    }
    notes = {
        "Diagnostics": _diagnostics(diagnostics, posterior) + list(context.step_notes),
        "Priors": list(context.prior_notes),
        "Data": list(context.account),
    }
    return Overview(
        headline,
        warnings(context, diagnostics, idata),
        {title: table.filter(_SHOWN) for title, table in tables.items() if len(table)},
        {title: sentences for title, sentences in notes.items() if sentences},
    )


def _diagnostics(diagnostics: pd.DataFrame, posterior: xr.Dataset) -> list[str]:
    verdict = "Converged" if diagnostics["converged"].all() else "Not converged"
    # An indicator can pass on the precision of its PIP alone; its R-hat and ESS then say nothing.
    judged = diagnostics[
        ~diagnostics["converged"]
        | diagnostics["r_hat"].le(LARGEST_R_HAT) & diagnostics["ess"].ge(SMALLEST_ESS)
    ]
    chains, draws = (counted(posterior.sizes[name], name) for name in ("chain", "draw"))
    sentences = [
        f"{verdict}: {chains} of {draws}, "
        f"largest R-hat {judged['r_hat'].max():.3f}, smallest ESS {judged['ess'].min():,.0f}."
    ]
    for name, label in [("model_size", "Model size"), ("log_likelihood", "Log-likelihood")]:
        if name in posterior:
            r_hat, ess, passed = diagnostics.loc[name]
            quality = "constant" if passed and pd.isna(r_hat) else f"R-hat {r_hat:.3f}, ESS {ess:,.0f}"
            sentences.append(f"{label}: mean {float(posterior[name].mean()):.1f}, {quality}.")
    return sentences


def warnings(context: Context, diagnostics: pd.DataFrame, idata: xr.DataTree) -> list[str]:
    posterior = idata["posterior"]
    stats: Any = idata.children.get("sample_stats", {})
    found, sample = [OWN_DESIGN] if context.unscaled else [], context.prior_sample
    if sample is not None and (favoured := int((sample.inclusion > 0.5).sum())):
        found.append(
            f"The prior alone selects {counted(favoured, 'feature')}, before seeing any outcome. "
            "Their selection is no evidence: read their Bayes factors, or leave a and b to be calibrated."
        )
    if sample is not None and not sample.mixed:
        found.append(
            "The prior has modes that its simulation cannot cross, so prior_pip is unreliable. Lower b."
        )
    if context.settings["interrupted"]:
        found.append("Sampling was interrupted; these are the draws made until then.")
    if "diverging" in stats and (divergences := int(stats["diverging"].sum())):
        found.append(
            f"NUTS had {counted(divergences, 'divergence')}. Reparametrise the terms that you added."
        )
    if len(failed := diagnostics[~diagnostics["converged"]]):
        worst = failed.sort_values("ess").head(3)
        examples = "; ".join(
            f"{name}: R-hat {row.r_hat:.3f}, ESS {row.ess:,.0f}" for name, row in worst.iterrows()
        )
        more = round(posterior.sizes["draw"] * min(max(shortfall(diagnostics), 2), 20), -2) or 1000
        found.append(
            f"Not converged: {len(failed):,} of the {len(diagnostics):,} quantities checked miss R-hat ≤ "
            f"{LARGEST_R_HAT} or ESS ≥ {SMALLEST_ESS} ({examples}). Add draws with cm.resume(fit, "
            f"draws={more:.0f}), or repeat the command with --resume --draws "
            f"{more + posterior.sizes['draw']:.0f}."
        )
    return found

"""One self-contained HTML file that tells what a fit found. Its wording is in templates/."""

from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.paths import as_path, replace_file
from pymc_coxmrf.io.tables.files import FilePath
from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.io.wording import counted
from pymc_coxmrf.reporting.figures import draw_figures
from pymc_coxmrf.reporting.ranking import summary_of
from pymc_coxmrf.results import display, numbers
from pymc_coxmrf.results.assumptions import describe_checks
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.results.netcdf import check_destination
from pymc_coxmrf.results.overview import signal_sentence
from pymc_coxmrf.sampling import diagnostics

MOST_ROWS, MOST_FINDINGS = 1000, 25
_SUBSETS = 5


def report(
    fit: Fit, path: FilePath, *, table: Table | None = None, layers: Mapping[str, Table] | None = None
) -> None:
    """Write the findings, figures, diagnostics and methods to one HTML file that works offline.

    With `table`, and `layers` if the fit has any, those patients' survival curves and heat map are added.
    The curves are by predicted risk only if the fit has seen none of the patients.
    """
    check_destination(path)
    if table is None and layers:
        raise InputError("layers need the table that holds the patients' outcomes: pass table= too.")
    context, posterior = fit.context, fit.idata["posterior"].to_dataset()
    summary, mandatory = summary_of(fit), fit.mandatory_summary()
    has_pip = "pip" in summary
    clear_of_one = (summary["hr_lower"] > 1) | (summary["hr_upper"] < 1)
    page = _templates().get_template("report.html")
    text = page.render(
        context=context,
        settings=context.settings,
        sizes=posterior.sizes,
        has_pip=has_pip,
        summary=summary,
        found=summary[summary["selected"] if has_pip else clear_of_one],
        mandatory=mandatory,
        subsets=fit.subsets(_SUBSETS) if context.model == "g-prior" else None,
        warnings=fit.warnings,
        converged=fit.converged,
        notes=display.notes(context, posterior, fit.diagnostics),
        assumptions=describe_checks(fit.answers.get("checks")),
        signal=signal_sentence(fit),
        figures=draw_figures(fit, None if table is None else context.recipe.observe(table, layers)),
        largest_r_hat=diagnostics.LARGEST_R_HAT,
        smallest_ess=diagnostics.SMALLEST_ESS,
        most_rows=MOST_ROWS,
        most_findings=MOST_FINDINGS,
    )
    try:
        replace_file(as_path(path), text.encode())
    except OSError as error:
        raise InputError(f"{error.strerror}.") from error


def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("pymc_coxmrf.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"counted": counted, "number": numbers.number, "probability": numbers.probability}
    environment.globals |= {"ratio": numbers.ratio, "ratio_digits": numbers.ratio_digits}
    return environment

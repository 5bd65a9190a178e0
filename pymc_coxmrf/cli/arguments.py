"""The commands and their flags. Each command is carried out by `run` in the module of its name."""

import argparse
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from pymc_coxmrf.cli.flags import add_flags
from pymc_coxmrf.cli.model import add_model_flags
from pymc_coxmrf.cli.prior_checks import add_prior_check_flags
from pymc_coxmrf.cli.tables import add_table_flags
from pymc_coxmrf.io.paths import as_path
from pymc_coxmrf.options.evaluation import ResamplingOptions
from pymc_coxmrf.options.sampling import ChainOptions, SamplingOptions

_NEEDED = "TABLE --time COLUMN --event COLUMN --out DIR"
_COHORT = "cohort.csv --time months --event dead --mandatory age --graph string.tsv"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="coxmrf",
        description="Find prognostic biomarkers with a Bayesian Cox model that a pathway graph guides.",
        epilog="example: coxmrf demo --out demo",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=version("pymc-coxmrf"))
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str, usage: str, example: str) -> argparse.ArgumentParser:
        own = commands.add_parser(
            name,
            help=purpose,
            description=purpose,
            usage=f"coxmrf {name} {usage} [options]",
            epilog=f"example:\n  coxmrf {name} {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        add = own.add_argument
        add("--out", type=as_path, required=name != "demo", metavar="DIR", help="The folder for results.")
        add("--overwrite", action="store_true", help="Replace earlier results in that folder.")
        add("--quiet", action="store_true", help="Show no progress.")
        return own

    fit = command(
        "fit", "fit a cohort; write tables, fit.nc and report.html", _NEEDED, f"{_COHORT} --out results"
    )
    add_model_flags(fit)
    add = add_flags(fit, "sampling", SamplingOptions).add_argument
    add("--checkpoint", action="store_true", help="Save fit.nc as the run goes.")
    add("--resume", action="store_true", help="Continue the run in --out, up to --draws in all.")
    add = fit.add_argument_group("findings").add_argument
    add("--gene-sets", type=as_path, metavar="GMT", help="Test these sets, for gene_sets.csv.")
    add(
        "--signature",
        nargs="+",
        metavar="K",
        help="How many features the signature has (10), or their names.",
    )
    add("--figures", action="store_true", help="Also save the report's figures as PDF files for a journal.")
    add_prior_check_flags(fit)

    example = "results/fit.nc new.csv --times 12 60 --out new"
    predict = command("predict", "predict for new patients", "FIT TABLE --out DIR", example)
    add = predict.add_argument
    add("fit", type=as_path, help="A saved fit or signature.")
    add_table_flags(predict)
    add("--times", type=float, nargs="+", help="By default round times over the follow-up.")
    add(
        "--method",
        choices=["average", "mpm", "paper"],
        default="average",
        help="Over models (the default), by the median probability model, or by Lee's formula for a g-prior.",
    )
    add("--offset", metavar="COLUMN", help="The value of a term added to the predictor.")
    add("--extrapolate", action="store_true", help="Hold curves level past the follow-up.")
    add("--drop-unmatched", action="store_true", help="Skip patients absent from a layer.")
    add("--rescale", action="store_true", help="Standardise a cohort from another platform on itself.")

    evaluate = command(
        "evaluate", "assess by repeated splits", _NEEDED, f"{_COHORT} --folds 5 --out assessment"
    )
    add_model_flags(evaluate)
    add_flags(evaluate, "splits and sampling", ResamplingOptions, ChainOptions)

    demo = command("demo", "simulate the paper's study and fit it", "[--out DIR]", "--out demo")
    add_flags(demo, "sampling", SamplingOptions)
    demo.set_defaults(random_seed=1, out=Path("coxmrf-demo"))
    return parser

"""`coxmrf demo`."""

from argparse import Namespace

import pandas as pd

import pymc_coxmrf as cm
from pymc_coxmrf.cli.fit import FIT_FILES, sampling_options, write_fit
from pymc_coxmrf.cli.output import claim_folder
from pymc_coxmrf.reporting.spreadsheets import write_csv


def run(arguments: Namespace) -> None:
    claim_folder(arguments, [*FIT_FILES, "cohort.csv", "graph.csv"])
    study = cm.simulate(random_seed=arguments.random_seed)
    write_csv(study.table, arguments.out / "cohort.csv")
    edges = pd.DataFrame(list(study.graph.edges), columns=["source", "target"])
    edges.to_csv(arguments.out / "graph.csv", index=False)
    result = cm.fit(study.table, time="time", event="event", graph=study.graph, **sampling_options(arguments))
    write_fit(result, arguments.out, study.table)
    true, selected = set(study.effects.index[study.effects != 0]), set(result.select())
    print(f"Found {len(true & selected)} of {len(true)} simulated effects, and {len(selected - true)} false.")

"""How often the checks of input fire on sound cohorts: the real ones in a folder, and those of SurvSet.

Run with `python benchmarks/guards.py FOLDER`. Each cohort is prepared whole; then a recipe from four fifths
of it is applied to the other fifth, together and for a few patients alone.
"""

import argparse
import re
from pathlib import Path

import numpy as np
from SurvSet.data import SurvLoader

import pymc_coxmrf as cm

OUTCOME = {"time": "time", "event": "event"}
GUARD_NOTE = re.compile("give the outcome away|for a missing value|named like outcomes")
ALONE = 3


def real_cohorts(data):
    for name in ("dlbcl_rosenwald", "breast_gse3143", "breast_gse1992", "tcga_brca/brca_490"):
        yield name, data / f"{name}.csv.gz", OUTCOME
    yield "gbm_subgroups", data / "gbm_subgroups.csv", OUTCOME | {"subgroups": "group"}
    for name in ("expr_agilent", "expr_rnaseq_zscores", "mutations"):
        layers = {name: data / f"tcga_brca/{name}.csv.gz"}
        yield name, data / "tcga_brca/clinical.csv.gz", OUTCOME | {"layers": layers, "mandatory": "age"}
    options = {
        "time": "OS_MONTHS",
        "event": "OS_STATUS",
        "layers": {"rppa": data / "cbioportal/data_rppa.txt"},
    }
    yield "cbioportal", data / "cbioportal/data_clinical_patient.txt", options
    options = {"time": "survival_months", "event": "censorship", "event_value": 0, "mandatory": "age"}
    for path in sorted(data.glob("tcga_cohorts/*.zip")):
        yield path.name, path, options | {"suffixes": ["rnaseq", "cnv", "mut"]}


def survset_cohorts():
    """Those with one row a patient."""
    loader = SurvLoader()
    for name in loader.df_ds.query("not is_td")["ds"]:
        yield name, loader.load_dataset(name)["df"].drop(columns="pid"), OUTCOME | {"event_value": 1}


def alarms(table, options):
    try:
        study = cm.prepare(table, **options)
        yield from filter(GUARD_NOTE.search, study.account)
        rows = np.random.default_rng(0).permutation(len(study.time))
        test, (training, layers) = rows[: len(rows) // 5], study.take(rows[len(rows) // 5 :])
        # A rare category may be absent from the training part, which is an error of another kind.
        words = study.recipe.features.query("level != '' and layer == ''")["label"]
        numeric = training.drop(columns=words.unique())
        if len(study.recipe.features) > len(words):
            recipe = cm.prepare(numeric, **options | {"layers": layers}).recipe
            for new in (test, *test[:ALONE, None]):
                yield from filter(GUARD_NOTE.search, recipe.apply(*study.take(new)).account)
    except cm.InputError as error:
        yield f"Refused: {error}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, cohorts, alarmed = parser.parse_args().data, 0, 0
    for source in (real_cohorts(data), survset_cohorts()):
        for name, table, options in source:
            found = list(dict.fromkeys(alarms(table, options)))
            cohorts, alarmed = cohorts + 1, alarmed + bool(found)
            for line in found:
                print(f"{name}: {line}", flush=True)
    print(f"A check fired on {alarmed} of {cohorts} cohorts.")

"""Cross-validated prediction on real cohorts: the defaults and their signature, against lasso and ridge.

Run with `python benchmarks/prediction_accuracy.py --data FOLDER`. It prints Markdown.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sksurv.linear_model import CoxnetSurvivalAnalysis

import pymc_coxmrf as cm

TCGA = ("gbmlgg", "kirc", "luad", "blca", "hnsc", "paad")
OTHERS = ("dlbcl_rosenwald", "breast_gse3143", "breast_gse1992", "brca")
GENES = 10
SIGNATURE, SMALL_LASSO = f"Signature of {GENES}", f"Lasso of {GENES}"


class SmallLasso(BaseEstimator):
    """The last point of the lasso's path with at most ten genes. The first `free` columns are mandatory."""

    def __init__(self, free):
        self.free = free

    def fit(self, X, y):
        penalised = np.arange(X.shape[1]) >= self.free
        model = CoxnetSurvivalAnalysis(
            l1_ratio=1.0, penalty_factor=1.0 * penalised, n_alphas=200, alpha_min_ratio=0.1
        )
        path = model.fit(X, y).coef_
        too_large = np.append(np.count_nonzero(path[penalised], axis=0) > GENES, True)
        self.coef_ = path[:, max(too_large.argmax() - 1, 0)]
        return self

    def predict(self, X):
        return X.to_numpy() @ self.coef_


def read_cohort(data, name):
    """The table, its mandatory covariates and its graph."""
    if name in TCGA:
        slides = pd.read_csv(data / f"tcga_cohorts/tcga_{name}.csv.zip")
        table = slides.drop_duplicates("case_id").set_index("case_id").dropna(subset="age")
        outcome = pd.DataFrame({"time": table["survival_months"], "event": 1 - table["censorship"]})
        return table.filter(regex="_rnaseq$|^age$|^is_female$").join(outcome), ["age", "is_female"], None
    if name != "brca":
        return cm.read_table(data / f"{name}.csv.gz"), [], None
    graph = cm.read_graph(data / "graphs/hsa05224.xml", ids=data / "entrez_symbol.csv.gz")
    return cm.read_table(data / "tcga_brca/brca_490.csv.gz"), ["age", "treatment"], graph


def evaluate(name, args):
    table, mandatory, graph = read_cohort(args.data, name)
    return cm.evaluate(
        table,
        time="time",
        event="event",
        mandatory=mandatory,
        graph=graph,
        rivals={"Lasso": "lasso", "Ridge": "ridge", SMALL_LASSO: SmallLasso(len(mandatory))},
        signature=GENES,
        folds=5,
        repeats=args.repeats,
        draws=args.draws,
        chains=args.chains,
        cores=args.cores,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of cohorts")
    parser.add_argument("--cohorts", nargs="+", default=TCGA + OTHERS, help="or NAME for DATA/NAME.csv.gz")
    parser.add_argument("--repeats", type=int, default=1, help="rounds of five-fold cross-validation")
    parser.add_argument("--draws", type=int, help="by default each fit runs until it converges")
    parser.add_argument("--chains", type=int, default=4)
    parser.add_argument("--cores", type=int)
    args = parser.parse_args()

    results = {name: evaluate(name, args) for name in args.cohorts}
    columns = {
        "C": lambda result: result.summary["C"],
        "IBS": lambda result: result.summary["IBS"].dropna(),
        "Calibration slope": lambda result: result.calibration_slope["slope"],
        "Corrected p, C against": lambda result: result.compare(metric="C")["p_corrected"],
    }
    for title, column in columns.items():
        table = pd.DataFrame({name: column(result) for name, result in results.items()}).T
        table.loc["Mean"] = table.mean(skipna=False)
        print(table.rename_axis(title).to_markdown(floatfmt=".3f"), end="\n\n")


if __name__ == "__main__":
    main()

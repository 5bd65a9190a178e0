"""Section 4 of Hermansen et al. (2025) on TCGA breast cancer: the KEGG graph, no graph and clinical only.

Run with `python benchmarks/paper_brca.py --out FOLDER`. It prints Markdown, and writes that and each model's
selection frequencies to the folder. The data are not the paper's own matrix.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx as nx
import pandas as pd
from defusedxml import ElementTree

import pymc_coxmrf as cm
from pymc_coxmrf.evaluation.references import KAPLAN_MEIER, MANDATORY_COX
from pymc_coxmrf.study.graph.matching import in_graph

# Thirty days, in the table's months.
LEAST_FOLLOW_UP = 30 / (365.25 / 12)
COLUMNS = {"time": "time", "event": "event", "mandatory": ["age", "treatment"]}
FILTERS = {"expr": cm.Preprocessing(variance_share=0.1), "mut": cm.Preprocessing(prevalence=0.05)}
# The paper predicts with the median probability model; the default is to average.
SETTINGS = {"defaults": {}, "paper's priors": {"priors": cm.Priors.paper(), "method": "mpm"}}
# The paper's Table 3, whose two model rows are swapped in print.
PUBLISHED = {"published: input": (180, 213), "published: KEGG graph": (94, 4), "published: no graph": (0, 1)}


def papers_graph(kgml, ids):
    """The pathway by the paper's rule, which has no edges within complexes or through compounds."""
    pathway = ElementTree.parse(kgml).getroot()
    genes = {entry.get("id"): entry.get("name").split() for entry in pathway.iterfind("entry[@type='gene']")}
    for group in pathway.iterfind("entry[@type='group']"):
        parts = [part.get("id") for part in group.iter("component")]
        genes[group.get("id")] = [gene for part in parts for gene in genes.get(part, [])]
    lines = [gene for own in genes.values() for gene in own]
    for relation in pathway.iterfind("relation"):
        first, second = (genes.get(relation.get(end), []) for end in ("entry1", "entry2"))
        lines += [f"{one} pp {other}" for one in first for other in second if first is not second]
    with TemporaryDirectory() as folder:
        Path(folder, "pathway.sif").write_text("\n".join(lines), encoding="utf-8")
        return cm.read_graph(Path(folder, "pathway.sif"), ids=ids)


def selected_from_noise(patients, graph, data, args):
    """What the paper's priors select in one fit after the outcomes are shuffled among the patients."""
    outcomes = patients[["time", "event"]].sample(frac=1, random_state=0).set_axis(patients.index)
    sampling = {key: getattr(args, key) for key in ("draws", "chains", "cores")}
    options = {"priors": cm.Priors.paper(), "random_seed": 0, "progressbar": False}
    return cm.fit(patients.assign(**outcomes), graph=graph, **data, **sampling, **options).select()


def stable_table(selections, study, graph):
    candidates = study.recipe.candidates
    pathway = set(candidates.index[in_graph(graph, candidates)])
    groups = {"input": study.recipe.features.index} | selections
    counts = {name: (len(pathway & {*group}), len({*group} - pathway)) for name, group in groups.items()}
    return pd.DataFrame.from_dict(counts | PUBLISHED, orient="index", columns=["in KEGG", "others"])


def score_table(runs):
    rows = {}
    for name, run in runs.items():
        clinical = run.compare().loc[MANDATORY_COX]
        rows[name] = {
            **run.summary.iloc[0][["C", "IBS", "IPA"]],
            "mean size": run.splits["selected"].mean(),
            "share converged": run.splits["converged"].mean(),
            "p, IBS against clinical": clinical["p_wilcoxon"],
            "p, corrected": clinical["p_corrected"],
        }
    for name, reference in {"clinical only": MANDATORY_COX, KAPLAN_MEIER: KAPLAN_MEIER}.items():
        rows[name] = dict(run.summary.loc[reference, ["C", "IBS", "IPA"]])
    table = pd.DataFrame.from_dict(rows, orient="index")
    return table.astype(object).where(table.notna(), None)


def analyse(name, patients, layers, graph, args):
    data = {"layers": layers, "preprocessing": FILTERS, **COLUMNS}
    sampling = {key: getattr(args, key) for key in ("repeats", "draws", "chains", "cores")}
    # Without its edges the pathway still spares its genes from the filters, so both models get the same.
    graphs = {"KEGG graph": graph, "no graph": nx.create_empty_copy(graph)}
    runs = {
        f"{kind}, {setting}": cm.evaluate(patients, graph=graphs[kind], **data, **sampling, **options)
        for setting, options in SETTINGS.items()
        for kind in graphs
    }
    frequencies = pd.concat({model: run.frequency for model, run in runs.items()}, names=["model"])
    frequencies.to_csv(args.out / f"frequency_{name}.csv")

    study, first = cm.prepare(patients, graph=graph, **data), next(iter(runs.values()))
    gains = {
        setting: runs[f"KEGG graph, {setting}"].compare(runs[f"no graph, {setting}"]).iloc[0]
        for setting in SETTINGS
    }
    stable = {model: run.stable() for model, run in runs.items()}
    shuffled = {"KEGG graph, paper's priors, shuffled": selected_from_noise(patients, graph, data, args)}
    return [
        f"### {name.capitalize()}",
        f"{len(study.time)} women, {study.event.sum()} deaths, {study.features.shape[1]} features and "
        f"{study.graph.nnz // 2} edges; {len(first.splits)} splits, scored up to {first.horizon:.0f} months.",
        "Table 3: features selected in at least 20% of the splits.",
        stable_table(stable | shuffled, study, graph).to_markdown(),
        "\n".join(
            f"- {model}: {', '.join(names[:10]) or 'none'}{' …' * (len(names) > 10)}"
            for model, names in stable.items()
        ),
        "Mean scores on the held-out patients.",
        score_table(runs).to_markdown(floatfmt=".3f"),
        "IBS with the KEGG graph minus IBS without it.",
        pd.DataFrame(gains).T.to_markdown(floatfmt=".3g"),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of cohorts")
    parser.add_argument("--out", type=Path, required=True, help="for results.md and the frequencies")
    parser.add_argument("--cohorts", nargs="+", choices=["basal", "all"], default=["basal", "all"])
    parser.add_argument("--repeats", type=int, default=20, help="splits that each hold out a tenth")
    parser.add_argument("--draws", type=int, default=300)
    parser.add_argument("--chains", type=int, default=2)
    parser.add_argument("--cores", type=int)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)

    clinical, expression, mutations = (
        cm.read_table(args.data / f"tcga_brca/{name}.csv.gz")
        for name in ("clinical", "expr_agilent", "mutations")
    )
    graph = papers_graph(args.data / "graphs/hsa05224.xml", args.data / "entrez_symbol.csv.gz")
    women = clinical[(clinical["sex"] == "Female") & (clinical["time"] >= LEAST_FOLLOW_UP)]
    cohorts, parts = {"basal": women[women["pam50"] == "Basal"], "all": women}, []
    for name in args.cohorts:
        parts += analyse(name, cohorts[name], {"expr": expression, "mut": mutations}, graph, args)
    text = "\n\n".join(parts) + "\n"
    (args.out / "results.md").write_text(text, encoding="utf-8")
    print(text)


if __name__ == "__main__":
    main()

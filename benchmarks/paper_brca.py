"""Section 4 of Hermansen et al. (2025) on TCGA breast cancer: the KEGG graph, no graph and clinical only.

Run with `python benchmarks/paper_brca.py --out FOLDER`. It prints Markdown, and writes that and each model's
selection frequencies to the folder. The data are not the paper's own matrix.
"""

import argparse
from itertools import pairwise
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
PAPER = {"priors": cm.Priors.paper(), "tame": False, "merge_copies": False}
SETTINGS = {"defaults": {}, "paper's priors": PAPER | {"method": "mpm"}}
# The paper's Table 3, whose two model rows are swapped in print.
PUBLISHED = {
    "published: input": (180, 137, 213),
    "published: KEGG graph": (94, 92, 4),
    "published: no graph": (0, 0, 1),
}
# KGML does not name the subtypes. The map draws the basal one last, from this many pixels down.
BASAL_TOP = 720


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
    return as_graph(lines, ids)


def basal_genes(kgml, ids):
    """The genes of every box in the map's basal part, as the nodes of a graph."""
    boxes = ElementTree.parse(kgml).getroot().iterfind("entry[@type='gene']")
    genes = {gene for box in boxes if int(box[0].get("y")) > BASAL_TOP for gene in box.get("name").split()}
    return as_graph([f"{one} pp {other}" for one, other in pairwise(sorted(genes))], ids)


def as_graph(lines, ids):
    with TemporaryDirectory() as folder:
        Path(folder, "pathway.sif").write_text("\n".join(lines), encoding="utf-8")
        return cm.read_graph(Path(folder, "pathway.sif"), ids=ids)


def whole_cohort(patients, graphs, data, args):
    """What one fit of all the patients selects, also after the outcomes are shuffled among them."""
    outcomes = patients[["time", "event"]].sample(frac=1, random_state=0).set_axis(patients.index)
    cases = {f"{kind}, paper's priors": (patients, graph, PAPER) for kind, graph in graphs.items()}
    cases["KEGG graph, paper's priors, shuffled"] = patients.assign(**outcomes), graphs["KEGG graph"], PAPER
    cases["KEGG graph, defaults"] = patients, graphs["KEGG graph"], {}
    sampling = {key: getattr(args, key) for key in ("draws", "chains", "cores")}
    selections = {}
    for name, (table, graph, options) in cases.items():
        fit = cm.fit(table, graph=graph, **data, **sampling, **options, random_seed=0, progressbar=False)
        selections[name + " (not converged)" * (not fit.converged)] = fit.select()
    return selections


def stable_table(selections, study, graph, basal):
    candidates = study.recipe.candidates
    pathway, part = (set(candidates.index[in_graph(genes, candidates)]) for genes in (graph, basal))
    groups = {"input": study.recipe.features.index} | selections
    counts = {
        name: (len(pathway & {*group}), len(part & {*group}), len({*group} - pathway))
        for name, group in groups.items()
    }
    return pd.DataFrame.from_dict(
        counts | PUBLISHED, orient="index", columns=["KEGG", "KEGG-basal", "others"]
    )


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


def analyse(name, patients, layers, graph, basal, args):
    data = {"layers": layers, "preprocessing": FILTERS, **COLUMNS}
    # Without its edges the pathway still spares its genes from the filters, so both models get the same.
    graphs = {"KEGG graph": graph, "no graph": nx.create_empty_copy(graph)}
    study = cm.prepare(patients, graph=graph, **data, tame=False, merge_copies=False)
    parts = [
        f"### {name.capitalize()}",
        f"{len(study.time)} women, {study.event.sum()} deaths and {study.graph.nnz // 2} edges.",
        "Features selected by one fit of all the women.",
        stable_table(whole_cohort(patients, graphs, data, args), study, graph, basal).to_markdown(),
    ]
    if not args.repeats:
        return parts
    sampling = {key: getattr(args, key) for key in ("repeats", "draws", "chains", "cores")}
    runs = {
        f"{kind}, {setting}": cm.evaluate(patients, graph=graphs[kind], **data, **sampling, **options)
        for setting, options in SETTINGS.items()
        for kind in graphs
    }
    frequencies = pd.concat({model: run.frequency for model, run in runs.items()}, names=["model"])
    frequencies.to_csv(args.out / f"frequency_{name}.csv")

    first = next(iter(runs.values()))
    gains = {
        setting: runs[f"KEGG graph, {setting}"].compare(runs[f"no graph, {setting}"]).iloc[0]
        for setting in SETTINGS
    }
    stable = {model: run.stable() for model, run in runs.items()}
    return [
        *parts,
        f"{len(first.splits)} splits, scored up to {first.horizon:.0f} months.",
        "Table 3: features selected in at least 20% of the splits.",
        stable_table(stable, study, graph, basal).to_markdown(),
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
    parser.add_argument("--cohorts", nargs="+", choices=["basal", "all"], default=["basal"])
    parser.add_argument(
        "--repeats", type=int, default=20, help="splits that each hold out a tenth; 0 for none"
    )
    parser.add_argument("--draws", type=int, help="by default, until the chains converge")
    parser.add_argument("--chains", type=int, default=4)
    parser.add_argument("--cores", type=int)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)

    clinical, expression, mutations = (
        cm.read_table(args.data / f"tcga_brca/{name}.csv.gz")
        for name in ("clinical", "expr_agilent", "mutations")
    )
    files = args.data / "graphs/hsa05224.xml", args.data / "entrez_symbol.csv.gz"
    graph, basal = papers_graph(*files), basal_genes(*files)
    women = clinical[(clinical["sex"] == "Female") & (clinical["time"] >= LEAST_FOLLOW_UP)]
    cohorts, parts = {"basal": women[women["pam50"] == "Basal"], "all": women}, []
    for name in args.cohorts:
        parts += analyse(name, cohorts[name], {"expr": expression, "mut": mutations}, graph, basal, args)
    text = "\n\n".join(parts) + "\n"
    (args.out / "results.md").write_text(text, encoding="utf-8")
    print(text)


if __name__ == "__main__":
    main()

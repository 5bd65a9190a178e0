"""Which nodes a feature stands for, judging by its name."""

import pandas as pd

from pymc_coxmrf.io.graphs.names import among, gene_keys, split_names


def feature_genes(features: pd.DataFrame) -> pd.DataFrame:
    """The genes that each label names: columns `feature` (a row number) and `key`."""
    labels = features["label"].astype("str").str.strip().reset_index(drop=True)
    layers = features["layer"].astype("str").reset_index(drop=True)
    # pandas and R tell repeated columns apart as TP53, TP53.1, TP53.2.
    stems = labels.str.replace(r"\.\d+$", "", regex=True)
    genes = stems.where(among(layers + ":" + stems, layers + ":" + labels), labels)
    genes = genes.str.replace(r" \(\d+\)$", "", regex=True)

    is_compound = genes.str.contains(r"\||///")
    parts = genes[is_compound].str.replace(r"\|.*", "", regex=True).str.replace("///", " ").str.split()
    genes = pd.concat([genes[~is_compound], parts.explode().dropna().astype("str")])
    genes = genes[~genes.isin(["?", "NA", "---", ""])]
    return pd.DataFrame({"feature": genes.index, "key": gene_keys(genes).array})


def pair_features(nodes: pd.DataFrame, features: pd.DataFrame) -> pd.DataFrame:
    """One row for each feature and node that belong together, both as row numbers.

    `by` says what the node names: the "gene", a column of one "layer" (`expr:TP53`), or one "group"'s copy
    of a column (`GB1:EGFR`).
    """
    features = features[["layer", "label", "group"]].reset_index(names="name").astype("str")
    names = pd.Series(nodes.index, dtype="str")
    in_layer, in_group = features[features["layer"] != ""], features[features["group"] != ""]
    by_layer = _join(pd.concat([in_layer["layer"] + ":" + in_layer["label"], column_names(in_layer)]), names)
    by_group = _join(in_group["name"], names)

    by_name = _join(column_names(features[features["layer"] == ""]), names)
    by_label = _join(features["label"].str.strip(), names)

    # A node such as mut:7157 must not pass for a KEGG identifier, even when its own column is absent.
    prefixes = tuple(f"{prefix}:" for prefix in {*in_layer["layer"].unique(), *in_group["group"].unique()})
    spellings = pd.concat([names, split_names(nodes["other_names"].reset_index(drop=True))])
    keys = gene_keys(spellings[~spellings.str.startswith(prefixes)] if prefixes else spellings)
    genes = feature_genes(features).set_index("feature")["key"]
    by_key = _join(genes, keys)
    # R rewrites HLA-A as HLA.A.
    dotted = keys[keys.str.contains("-", regex=False)].str.replace("-", ".")
    by_key = pd.concat([by_key, _join(genes[~genes.index.isin(by_key["feature"])], dotted)])

    by_gene = pd.concat([by_label, _unless_told_apart(by_key, by_label)])
    by_gene = pd.concat([by_name, _unless_told_apart(by_gene, pd.concat([by_name, by_layer]))])
    pairs = [by_group.assign(by="group"), by_layer.assign(by="layer"), by_gene.assign(by="gene")]
    return pd.concat(pairs).drop_duplicates(["feature", "node"], ignore_index=True)


def _unless_told_apart(loose: pd.DataFrame, exact: pd.DataFrame) -> pd.DataFrame:
    """A graph with the nodes TP53 and TP53.1, or TP53 and mut:TP53, gives each column its own edges."""
    return loose[~(loose["feature"].isin(exact["feature"]) & loose["node"].isin(exact["node"]))]


def column_names(features: pd.DataFrame) -> pd.Series:
    """Each feature's `name` without its group."""
    if (features["group"] == "").all():
        return features["name"]
    names = zip(features["name"].tolist(), features["group"].tolist(), strict=True)
    return pd.Series([name.removeprefix(f"{group}:") for name, group in names], features.index, dtype="str")


def _join(feature_names: pd.Series, node_names: pd.Series) -> pd.DataFrame:
    # Merging on numbers is several times faster than on text.
    codes = pd.concat([feature_names, node_names]).factorize()[0]
    features = pd.DataFrame({"feature": feature_names.index, "name": codes[: len(feature_names)]})
    nodes = pd.DataFrame({"node": node_names.index, "name": codes[len(feature_names) :]})
    return features.merge(nodes, on="name")[["feature", "node"]].astype("int64")

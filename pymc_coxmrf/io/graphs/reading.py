"""From files and KEGG pathway IDs to one graph."""

import re
from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from os import PathLike
from pathlib import Path

import networkx as nx
import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs import kegg
from pymc_coxmrf.io.graphs.conversion import to_networkx
from pymc_coxmrf.io.graphs.edges import EdgeTable, merge_graphs
from pymc_coxmrf.io.graphs.id_tables import IdSource, read_ids
from pymc_coxmrf.io.graphs.line_formats import EXTENDED_SIF, parse_extended_sif, parse_gmt, parse_sif
from pymc_coxmrf.io.graphs.table_formats import parse_table, read_text_frame
from pymc_coxmrf.io.graphs.translation import translate
from pymc_coxmrf.io.graphs.weights import strong_edges
from pymc_coxmrf.io.graphs.xml_formats import parse_xml_graph
from pymc_coxmrf.io.paths import as_path
from pymc_coxmrf.io.tables.files import read_text

type Source = str | PathLike[str]

XML_ENDINGS = (".xml", ".kgml", ".graphml")
TEXT_FORMATS = {".sif": parse_sif, ".gmt": parse_gmt} | dict.fromkeys(XML_ENDINGS, parse_xml_graph)
XML_START = re.compile(r"\s*<(\?xml|!|pathway|graphml|html)")


def read_graph(
    source: Source | Iterable[Source], *, ids: IdSource | None = None, min_score: float | None = None
) -> nx.Graph:
    """Read pathways or networks into one undirected graph with the edge attribute `weight`.

    Parameters
    ----------
    source
        A file, a KEGG pathway ID such as "hsa05224", or a list of these to merge. Files may be KGML, GraphML,
        SIF (.sif), GMT (.gmt), an edge list, an adjacency table, or a download from STRING, BioGRID,
        Pathway Commons or OmniPath.
    ids
        Translates gene identifiers to symbols: a dict, or a file or DataFrame with those two columns or from
        NCBI, HGNC, BioMart, Xena or STRING.
    min_score
        Drop edges of lower weight. STRING's scores are always on the scale from 0 to 1. An error if
        the graph has no weights.

    Returns
    -------
    networkx.Graph
        Direction is ignored, self-loops are dropped, and a repeated edge keeps its largest weight.
        Nodes from KGML have their place on the map as the attributes `x` and `y`.

    Examples
    --------
    >>> graph = cm.read_graph("links.txt.gz", ids="protein.info.txt.gz", min_score=0.7)
    >>> fit = cm.fit(table, time="months", event="dead", graph=graph)
    """
    return to_networkx(load_graph(source, ids=ids, min_score=min_score))


def load_graph(
    source: Source | Iterable[Source], *, ids: IdSource | None = None, min_score: float | None = None
) -> EdgeTable:
    """As `read_graph`, but in arrays, which is many times faster and smaller for large networks.

    Parameters
    ----------
    source, ids, min_score
        As in `read_graph`.

    Returns
    -------
    EdgeTable
        The nodes and edges, to pass on as `graph=`.
    """
    sources = list(source) if isinstance(source, Iterable) and not isinstance(source, str) else [source]
    is_graph = isinstance(source, nx.Graph | pd.DataFrame)
    if is_graph or not sources or not all(isinstance(item, str | PathLike) for item in sources):
        raise InputError(
            "A graph is read from a file, a KEGG pathway ID such as hsa05224, or a list of these."
        )
    if min_score is not None and not (isinstance(min_score, Real) and min_score >= 0):
        raise InputError(f"min_score must be a number from 0 up, not {min_score!r}.")

    symbols = [] if ids is None else [read_ids(ids)]
    graphs, organisms, names = [], [], []
    for item in sources:
        found = kegg.PATHWAY_ID.fullmatch(str(item))
        if found and not as_path(item).is_file():
            graphs.append(kegg.fetch_pathway(found["pathway"], found["organism"]))
            organisms.append(found["organism"])
            names.append(f"KEGG's {found['pathway']}")
        else:
            graphs.append(_read_file(Path(item)))
            names.append(repr(Path(item).name))
    symbols = symbols or [kegg.fetch_symbols(organism) for organism in dict.fromkeys(organisms)]

    graph = merge_graphs(graphs)
    if symbols:
        graph = translate(graph, pd.concat(symbols, ignore_index=True))
    if min_score is not None:
        graph = strong_edges(graph, min_score)
    return replace(
        graph, notes=tuple(dict.fromkeys([f"Read the graph from {', '.join(names)}.", *graph.notes]))
    )


def _read_file(path: Path) -> EdgeTable:
    # Browsers add .txt to downloads.
    ending = Path(re.sub(r"(\.txt)?(\.(gz|zip|bz2|xz))?$", "", path.name.lower(), count=1)).suffix
    parse = TEXT_FORMATS.get(ending)
    try:
        text = read_text(path)
    except InputError:
        if parse:
            raise
        text = ""  # A workbook or the like, or a fault that reading it as a table will name.
    if XML_START.match(text):
        parse = parse_xml_graph
    elif EXTENDED_SIF.search(text, endpos=10_000):
        parse = parse_extended_sif
    content = text if parse else read_text_frame(path)
    try:
        return parse(content) if parse else parse_table(content, path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error

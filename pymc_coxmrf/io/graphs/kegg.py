"""Pathways and gene symbols from KEGG's REST service, downloaded once and then read from a cache."""

import logging
import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp

import pandas as pd
import pooch

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.caches import CACHES
from pymc_coxmrf.io.graphs.edges import EdgeTable
from pymc_coxmrf.io.graphs.xml_formats import parse_xml_graph
from pymc_coxmrf.io.paths import as_path, is_writable
from pymc_coxmrf.io.tables.files import read_text

PATHWAY_ID = re.compile(r"(?:path:)?(?P<pathway>(?P<organism>[a-z]{2,4})\d{5})")
TERMS = (
    "KEGG's REST service is for academic use by academic users, and its data may not be redistributed: "
    "see https://www.kegg.jp/kegg/legal.html."
)
TIMEOUT_SECONDS = 60.0
PAUSE_SECONDS = 0.35  # KEGG allows three requests a second.

log = logging.getLogger("pymc_coxmrf")
pooch.get_logger().addFilter(lambda record: "SHA256" not in record.msg)  # KEGG's files have no fixed hash.


def fetch_pathway(pathway: str, organism: str) -> EdgeTable:
    if organism in ("map", "ko", "ec", "rn"):
        raise InputError(f"{pathway} is a reference map without genes. For humans, use hsa{pathway[-5:]}.")
    return _fetch(f"get/{pathway}/kgml", f"{pathway}.xml", parse_xml_graph).noting(TERMS)


def fetch_symbols(organism: str) -> pd.DataFrame:
    """The `id` and `symbol` of every gene of the organism that has a symbol."""
    return _fetch(f"list/{organism}", f"{organism}_genes.tsv", _parse_gene_list)


def _parse_gene_list(text: str) -> pd.DataFrame:
    """The last field is `symbol, synonym…; description`, or only a description."""
    if not re.match(r"\w+:\S+\t", text):
        raise InputError("It is not a list of genes.")
    found = re.findall(r"(?m)^(\w+:\S+)\t(?:.*\t)?([^\s,;]+)(?:,[^\t\n;]*)?;[^\t\n]*$", text)
    return pd.DataFrame(found, columns=["id", "symbol"], dtype="str")


def _fetch[T](request: str, filename: str, parse: Callable[[str], T]) -> T:
    url = f"{(os.environ.get('COXMRF_KEGG_URL') or 'https://rest.kegg.jp').rstrip('/')}/{request}"
    file = as_path(os.environ.get("COXMRF_CACHE") or CACHES["COXMRF_CACHE"]) / "kegg" / filename
    if not file.is_file():
        log.info(TERMS)
        time.sleep(PAUSE_SECONDS)
        download = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
        try:
            file = Path(pooch.retrieve(url, None, filename, _writable(file.parent), downloader=download))
        except OSError as error:
            raise InputError(
                f"Cannot download {url}: {error}. Check the pathway ID. Without a connection, save the "
                "pathway as KGML elsewhere and give that file."
            ) from error
    try:
        return parse(read_text(file))
    except InputError as error:
        file.unlink()
        raise InputError(f"The answer from {url} cannot be used, and was discarded. {error}") from error


def _writable(folder: Path) -> Path:
    if is_writable(folder):
        return folder
    log.warning("The download is not cached. Set COXMRF_CACHE to a writable folder.")
    return Path(mkdtemp())

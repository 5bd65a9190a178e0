"""Pathways and gene symbols from KEGG's REST service, downloaded once and then read from a cache."""

import logging
import os
import re
import tempfile
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path

import pandas as pd

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs.edges import EdgeTable
from pymc_coxmrf.io.graphs.xml_formats import parse_xml_graph

PATHWAY_ID = re.compile(r"(?:path:)?(?P<pathway>(?P<organism>[a-z]{2,4})\d{5})")
TERMS = (
    "KEGG's REST service is for academic use by academic users, and its data may not be redistributed: "
    "see https://www.kegg.jp/kegg/legal.html."
)
TIMEOUT_SECONDS = 60.0
PAUSE_SECONDS = 0.35  # KEGG allows three requests a second.
MAX_DOWNLOAD_BYTES = 50_000_000

logger = logging.getLogger(__name__)
_one_request_at_a_time = threading.Lock()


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
    cached = Path(os.environ.get("COXMRF_CACHE") or "~/.cache/pymc_coxmrf").expanduser() / "kegg" / filename
    if cached.is_file():
        try:
            return parse(cached.read_text("utf-8", "replace"))
        except InputError as error:
            raise InputError(f"{cached}: {error} Delete the file to download it again.") from error

    url = f"{(os.environ.get('COXMRF_KEGG_URL') or 'https://rest.kegg.jp').rstrip('/')}/{request}"
    logger.info("Downloading %s. %s", url, TERMS)
    content = _download(url)
    try:
        result = parse(content.decode("utf-8", "replace"))
    except InputError as error:
        raise InputError(f"The answer from {url} cannot be used. {error}") from error
    try:
        cached.parent.mkdir(parents=True, exist_ok=True)
        # Renamed into place, so that another process never reads half a file.
        with tempfile.TemporaryDirectory(dir=cached.parent) as folder:
            partial = Path(folder, filename)
            partial.write_bytes(content)
            partial.replace(cached)
    except OSError as error:
        logger.warning("The download was not cached (%s). Set COXMRF_CACHE to a writable folder.", error)
    return result


def _download(url: str) -> bytes:
    advice = "Without a connection, save the pathway as KGML elsewhere and give that file."
    with _one_request_at_a_time:
        time.sleep(PAUSE_SECONDS)
        deadline = time.monotonic() + TIMEOUT_SECONDS
        content = bytearray()
        try:
            with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
                while len(content) <= MAX_DOWNLOAD_BYTES and (chunk := response.read1(2**16)):
                    content += chunk
                    if time.monotonic() > deadline:
                        raise TimeoutError("timed out")
                missing = response.length
        except urllib.error.HTTPError as error:
            error.close()
            cause = "Check the pathway ID." if error.code in (400, 404) else advice
            raise InputError(f"KEGG answered {url} with error {error.code}. {cause}") from error
        except (OSError, HTTPException, ValueError) as error:
            raise InputError(f"Cannot download {url}: {getattr(error, 'reason', error)}. {advice}") from error
    if len(content) > MAX_DOWNLOAD_BYTES:
        raise InputError(f"The answer from {url} is over the limit of {MAX_DOWNLOAD_BYTES:,} bytes.")
    if missing:
        raise InputError(f"The download of {url} broke off. Try again.")
    return bytes(content)

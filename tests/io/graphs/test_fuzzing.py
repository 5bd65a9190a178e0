"""Damaged files give a graph or an InputError, soon and in little memory.

For a longer run: COXMRF_FUZZ_ROUNDS=20000 pytest tests/io/graphs/test_fuzzing.py
"""

import os
import random
import re
import time
import tracemalloc

import pytest

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs.reading import load_graph
from tests.io.graphs.samples import KGML
from tests.io.graphs.test_databases import BIOGRID, OMNIPATH, PATHWAY_COMMONS
from tests.io.graphs.test_id_tables import ALIASES, BIOMART, GENE_INFO, HGNC_CUSTOM
from tests.io.graphs.test_xml_formats import GRAPHML, graphml

ROUNDS = int(os.environ.get("COXMRF_FUZZ_ROUNDS", "150"))
MOST_SECONDS, MOST_BYTES = 5, 100_000_000

GRAPHS = [
    ("a.xml", KGML),
    ("a.graphml", GRAPHML),
    ("a.graphml", graphml([{"entrezIds": "1,2", "x": 1.0}, {"label": "C"}], [(0, 1, {"score": 3})])),
    ("a.sif", "A pp B C\nD\n"),
    ("a.sif", PATHWAY_COMMONS),
    ("a.gmt", "one\t\tA\tB\ntwo\tsecond\tC\tB\tD\n"),
    ("a.txt", BIOGRID),
    ("a.tsv", "\n".join(map("\t".join, OMNIPATH))),
    ("a.txt", "protein1 protein2 combined_score\nA B 900\nB C 400\n"),
    ("a.csv", "1,2,0.9\n2,3,0.4\n"),
    ("a.csv", ",A,B,C\nA,0,1,0\nB,1,0,1\nC,0,1,0\n"),
]
IDS = [("ids.txt", text) for text in (ALIASES, BIOMART, GENE_INFO, HGNC_CUSTOM, "1,AAA\n2,B /// C\n")]
INSERTS = b"""  \t \n - NA inf 1e999 0 -1 0,5 # " ' , ; | _ /// < > & COMPLEX: \xff \x00""".split(b" ")


def damaged(text, rng):
    pieces = re.findall(rb"\w+|.", text.encode(), re.DOTALL)
    for _ in range(rng.choice([1, 1, 2, 4, 12])):
        start = rng.randrange(len(pieces) + 1)
        stop = start + rng.choice([0, 1, 1, 1, 3, 20, 1000])
        word = rng.choice([rng.choice(INSERTS), rng.choice(pieces or INSERTS), rng.randbytes(2)])
        pieces[start:stop] = pieces[start:stop][:50] * 3 if rng.random() < 0.25 else [word]
    return b"".join(pieces)


@pytest.mark.parametrize("samples", [GRAPHS, IDS], ids=["graphs", "ids"])
def test_damaged_files(tmp_path, write, samples):
    rng, pathway, accepted = random.Random(1), write("map.xml", KGML), 0
    for number in range(ROUNDS):
        name, text = samples[number % len(samples)]
        path, content = tmp_path / name, damaged(text, rng)
        path.write_bytes(content)
        if number % 7 == 6:  # Tracing is slow.
            tracemalloc.start()
        start = time.process_time()
        try:
            table = load_graph(pathway, ids=path) if samples is IDS else load_graph(path)
        except InputError:
            continue
        except Exception as error:
            error.add_note(repr(content))
            raise
        finally:
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            assert time.process_time() - start < MOST_SECONDS, content
            assert peak < MOST_BYTES, content
        accepted += 1
        assert table.nodes.index.is_unique, content
        assert not table.nodes.index.hasnans, content
        assert ((table.first < table.second) & (table.second < len(table.nodes))).all(), content
        assert ((table.weights > 0) & (table.weights < float("inf"))).all(), content
    assert 0.1 < accepted / ROUNDS < 0.95

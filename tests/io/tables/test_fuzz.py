"""Any bytes give a table or an InputError, quickly and in little memory. COXMRF_FUZZ_ROUNDS prolongs it."""

import io
import os
import random
import re
import resource
import sys
import time
from contextlib import suppress

import pandas as pd
import pytest

import pymc_coxmrf as cm
from pymc_coxmrf.study.layers import join_layers
from tests.io.tables.test_binary import CODED, WRITERS
from tests.io.tables.test_files import EXPECTED, SAVED_AS
from tests.io.tables.test_geo import SERIES
from tests.io.tables.test_long_tables import LONG, MAF
from tests.study.test_samples import OMICS, SAMPLES

ROUNDS = int(os.environ.get("COXMRF_FUZZ_ROUNDS", 40))
# macOS counts peak memory in bytes, and Linux in kilobytes.
MOST_SECONDS, MOST_GROWTH = 3, 2**28 if sys.platform == "darwin" else 2**18
TEXTS = {
    "tables": list(SAVED_AS.values()),
    "series": [SERIES],
    "long tables": [
        MAF,
        "#sequenced_samples: a e\n" + MAF,
        LONG + "MYC\t1\ta\t2\t\nRB1\t2\ta\t0\t\nMYC\t1\tb\t1\t\n",
    ],
    "layers": [SAMPLES, OMICS, "gene,Entrez_Gene_Id,a,b\n1-Mar,1,2,3\n1-Mar,2,4,5\nN_unmapped,,6,7\n"],
}
WORDS = [
    *b',; \t \n \r " # | . : = ( NA 1e999 \0 \xff Total gene sample_id patient_id Value a'.split(b" "),
    b" ",
]
PATIENTS = pd.DataFrame(index=pd.Index([*"abcdABC", "GSM1", "GSM2", "7"], name="patient"))


def mutated(content, rng):
    content = bytearray(content.encode() if isinstance(content, str) else content)
    if rng.random() < 0.5:
        # Whole cells, which gets further into the readers than stray bytes do.
        cells = re.split(rb"([,;\t\n])", content)
        for _ in range(rng.choice([1, 2, 5, 10])):
            cells[rng.randrange(0, len(cells), 2)] = rng.choice(rng.choice([cells[::2], [b"", *WORDS]]))
        return b"".join(cells)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, other = rng.randrange(len(content) + 1), rng.randrange(len(content) + 1)
        length = rng.choice([0, 1, 1, 4, 30])
        pieces = [b"", rng.choice(WORDS), rng.randbytes(length), content[other : other + 30]]
        content[at : at + length] = rng.choice(pieces) * rng.choice([1] * 20 + [500])
    return bytes(content)


def read_in_every_way(path):
    start, peak = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for turned in (False, True):
        with suppress(cm.InputError):
            assert isinstance(cm.read_table(path, features_in_rows=turned), pd.DataFrame)
    with suppress(cm.InputError):
        found, layers = join_layers(PATIENTS, {"layer": path}, [])
        assert all(len(layer) == found.sum() for layer in layers.values())
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak < MOST_GROWTH
    assert time.process_time() - start < MOST_SECONDS


@pytest.mark.parametrize("kind", TEXTS)
def test_text_formats(write, kind):
    rng = random.Random(kind)
    for _ in range(ROUNDS):
        read_in_every_way(write(mutated(rng.choice(TEXTS[kind]), rng)))


def test_binary_formats(write, tmp_path):
    samples, rng = [EXPECTED.to_parquet()], random.Random(0)
    EXPECTED.to_excel(book := io.BytesIO())
    samples.append(book.getvalue())
    for save in WRITERS.values():
        save(CODED, tmp_path / "sample")
        samples.append((tmp_path / "sample").read_bytes())
    for _ in range(ROUNDS):
        read_in_every_way(write(mutated(rng.choice(samples), rng)))

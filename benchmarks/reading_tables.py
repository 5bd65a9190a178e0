"""CPU time to read small and large tables, as a multiple of pandas' bare read (target: 2 for the largest).

Run with `python benchmarks/reading_tables.py`.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from pymc_coxmrf.io.tables.reading import read_table
from pymc_coxmrf.study.preparing import prepare

SHAPES = [(100, 20), (500, 500), (1_000, 20_000)]


def cpu_seconds(task: Callable[[], object]) -> float:
    """The least of up to five runs, or of as many as begin within two seconds."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 2:
        start = time.process_time()
        task()
        times.append(time.process_time() - start)
    return min(times)


def compare(path: Path, clinical: pd.DataFrame, features_in_rows: bool) -> None:
    bare = cpu_seconds(lambda: pd.read_csv(path, index_col=0))
    read = cpu_seconds(lambda: read_table(path, features_in_rows=features_in_rows))
    whole = cpu_seconds(lambda: prepare(clinical, time="time", event="event", layers={"expr": path}))
    print(
        f"  features in {'rows' if features_in_rows else 'columns'}: pandas {bare:.3f} s, "
        f"read_table {read / bare:.2f}×, read, joined and standardised {whole / bare:.2f}×"
    )


def measure(size: int, width: int) -> None:
    print(f"{size:,} patients × {width:,} features")
    rng = np.random.default_rng(0)
    patients, genes = [f"P{i}" for i in range(size)], [f"G{j}" for j in range(width)]
    values = rng.normal(size=(size, width))
    clinical = pd.DataFrame(
        {"time": rng.exponential(size=size), "event": np.arange(size) % 2}, index=patients
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "expression.csv"
        for rows, columns, matrix in ((patients, genes, values), (genes, patients, values.T)):
            line = "%s" + ",%.4f" * len(columns) + "\n"
            with path.open("w") as file:
                file.write(",".join(["", *columns]) + "\n")
                file.writelines(line % (name, *row.tolist()) for name, row in zip(rows, matrix, strict=True))
            compare(path, clinical, features_in_rows=rows is genes)


if __name__ == "__main__":
    for shape in SHAPES:
        measure(*shape)

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def table():
    """Six patients, small enough to work out by hand."""
    return pd.DataFrame(
        {
            "time": [5.0, 2.0, 8.0, 3.0, 9.0, 4.0],
            "event": [1, 0, 1, 1, 0, 0],
            "age": [50, 60, 70, 40, 80, 60],
            "stage": ["I", "II", "III", "II", "I", "II"],
            "TP53": [0.5, -1.0, 2.0, 0.0, 1.5, 3.0],
        },
        index=pd.Index(list("abcdef"), name="patient"),
    )


@pytest.fixture
def expression(table):
    values = np.random.default_rng(0).normal(size=(6, 3)).round(3)
    return pd.DataFrame(values, index=table.index, columns=["EGFR", "MYC", "TP53"])


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def cohort():
    """200 patients with ten features, of which g0 has a strong effect."""
    rng = np.random.default_rng(0)
    genes = pd.DataFrame(rng.normal(size=(200, 10))).add_prefix("g").add_prefix("P", axis=0)
    death, loss = rng.exponential(np.exp(-1.5 * genes["g0"])), rng.exponential(1.5, 200)
    return genes.assign(time=24 * np.minimum(death, loss), event=(death < loss).astype(int))

"""How a sweep's cost grows with patients and intervals, and whether inner loops use vector instructions."""

import re

import numba
import numpy as np
from cohorts import large_cohort
from measuring import header, row, timer

import pymc_coxmrf as cm
from pymc_coxmrf.sampling.kernels import vectors

TUNE, SWEEPS = 60, 200
# Arithmetic on several doubles at once, on x86 and on ARM.
PACKED = re.compile(
    r"\bv?(?:add|sub|mul|div|fn?m(?:add|sub)\d+)pd\b|\bf(?:add|sub|mul|div|mla)(?:\.2d|\s.*\.2d)"
)


def seconds_per_sweep(table, **options):
    model = cm.build_model(table, time="time", event="event", **options)
    step, point = cm.CoxMRFStep(model=model), model.initial_point(1)
    step.setup_chain(np.random.default_rng(1), TUNE, 1)
    for _ in range(TUNE):
        point, _ = step.step(point)
    step.stop_tuning()
    step.sweeps = SWEEPS
    with timer() as spent:
        step.step(point)
    return spent.cpu / SWEEPS, len(model.coords["interval"])


def main():
    header("Patients", "Intervals", "ms per sweep", "µs per patient")
    for patients, intervals in [(5000, None), (10_000, None), (20_000, None), (20_000, 1000), (20_000, 100)]:
        table, _, _ = large_cohort(patients, 500, effects=20, size=0.2)
        seconds, count = seconds_per_sweep(table, intervals=intervals)
        row(f"{patients:,}", f"{count:,}", f"{1e3 * seconds:.1f}", f"{1e6 * seconds / patients:.2f}")

    print()
    header("Inner loop", "Vector instructions")
    vector, matrix = np.ones(8), np.ones((8, 8))
    calls = {
        "exp_into": (vector, vector),
        "dot_log": (vector, vector),
        "dot": (vector, vector),
        "add_scaled": (vector, 1.0, vector),
        "dot_rows": (vector, matrix, vector),
        "add_rows": (vector, vector, matrix),
    }
    for name, arguments in calls.items():
        # Cached code cannot be inspected, so each is compiled again with its own options.
        cached = getattr(vectors, name)
        fresh = numba.jit(**cached.targetoptions)(cached.py_func)
        fresh(*arguments)
        row(name, len(PACKED.findall(fresh.inspect_asm(fresh.signatures[0]))))


if __name__ == "__main__":
    main()

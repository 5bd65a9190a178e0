"""Seconds for commands in a new process: with nothing compiled, and again with the compiled code cached."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import header, row, timer

import pymc_coxmrf as cm

COMMAND = Path(sys.executable).with_name("coxmrf")


def main():
    with tempfile.TemporaryDirectory() as folder:
        cm.simulate(random_seed=1).table.to_csv(f"{folder}/cohort.csv")
        caches = {
            "NUMBA_CACHE_DIR": f"{folder}/numba",
            "PYTENSOR_FLAGS": f"base_compiledir={folder}/pytensor",
            # As after pip install, Python's own bytecode is kept.
            "PYTHONPYCACHEPREFIX": f"{folder}/python",
            "PYTHONDONTWRITEBYTECODE": "",
        }
        script = "import pymc_coxmrf as cm; cm.fit('cohort.csv', time='time', event='event', random_seed=1)"
        fit = [COMMAND, "fit", "cohort.csv", "--time", "time", "--event", "event", "--seed", "1", "--out"]
        commands = {
            "coxmrf --help": [COMMAND, "--help"],
            "The first coxmrf fit, n = p = 200": [*fit, "first"],
            "A later one, with its report": [*fit, "later"],
            "The same through cm.fit": [sys.executable, "-c", script],
            "Importing PyMC alone": [sys.executable, "-c", "import pymc"],
        }
        header("Command", "Seconds")
        for name, command in commands.items():
            with timer() as spent:
                subprocess.run(command, cwd=folder, env=os.environ | caches, capture_output=True, check=True)
            row(name, f"{spent.wall:.2f}")


if __name__ == "__main__":
    main()

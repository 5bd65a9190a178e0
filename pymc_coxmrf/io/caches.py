"""Somewhere for the libraries' caches where the home folder is read-only, as in many containers."""

import os
import stat
import tempfile
from pathlib import Path

from pymc_coxmrf.io.paths import as_path, is_writable

# The variable that moves each cache, and where it is otherwise.
CACHES = {
    "NUMBA_CACHE_DIR": "~/.cache/numba",
    "MPLCONFIGDIR": "~/.cache/matplotlib",
    "COXMRF_CACHE": "~/.cache/pymc_coxmrf",
}


def move_unwritable_caches() -> None:
    """To be called before the libraries are imported. What the user has set stays as it is."""
    if os.name != "posix" or is_writable(as_path("~")):
        return
    folder = _private_folder()
    for variable, usual in CACHES.items():
        if variable not in os.environ and not is_writable(as_path(usual)):
            os.environ[variable] = str(folder / Path(usual).name)
    flags = os.environ.get("PYTENSOR_FLAGS", "")
    is_set = "compiledir" in flags or "PYTENSORRC" in os.environ or _is_set_in(as_path("~/.pytensorrc"))
    if not is_set and not is_writable(as_path("~/.pytensor")):
        os.environ["PYTENSOR_FLAGS"] = f"{flags},base_compiledir={folder / 'pytensor'}".lstrip(",")


def _is_set_in(settings: Path) -> bool:
    try:
        return b"compiledir" in settings.read_bytes()
    except OSError:
        return False


def _private_folder() -> Path:
    """The same one each time, to compile only once. It holds code, so nobody else may be able to write it."""
    folder = Path(tempfile.gettempdir(), f"pymc_coxmrf-{os.getuid()}")
    try:
        folder.mkdir(0o700, exist_ok=True)
        found = folder.lstat()
        if found.st_uid == os.getuid() and stat.S_ISDIR(found.st_mode) and not found.st_mode & 0o077:
            return folder
    except OSError:
        pass
    return Path(tempfile.mkdtemp(prefix="pymc_coxmrf-"))

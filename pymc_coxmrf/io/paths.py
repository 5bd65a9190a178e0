"""Where files go, and writing them so that a failure costs nothing that was there before."""

import os
import secrets
import tempfile
import time
from contextlib import suppress
from pathlib import Path

ABANDONED_AFTER_SECONDS = 3600


def as_path(path: str | os.PathLike[str]) -> Path:
    """With a leading ``~`` expanded."""
    # Path.expanduser fails on a name such as ~draft.csv, where no user is meant.
    return Path(os.path.expanduser(path))  # noqa: PTH111


def replace_file(path: Path, *parts: bytes | memoryview) -> None:
    """Write beside the file, then take its place. Afterwards it has the old content or all of the new."""
    _remove_abandoned(path)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.saving")
    try:
        with partial.open("xb") as file:
            file.writelines(parts)
            file.flush()
            # A network disk may only now say that it is full.
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"Cannot write {path}: {error.strerror}") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def is_writable(folder: Path) -> bool:
    """Whether files can be made in the folder, once it is made itself."""
    try:
        tempfile.TemporaryFile(dir=next(path for path in (folder, *folder.parents) if path.exists())).close()
    except OSError:
        return False
    return True


def _remove_abandoned(path: Path) -> None:
    """What killed saves left. A fresh one under another name may be that of a process still at work."""
    for partial in path.parent.glob(f".*.{'[0-9a-f]' * 8}.saving"):
        with suppress(OSError):
            is_old = time.time() - partial.stat().st_mtime > ABANDONED_AFTER_SECONDS
            if is_old or partial.name.rsplit(".", 2)[0] == f".{path.name}":
                partial.unlink()

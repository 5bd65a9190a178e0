"""Output that is redirected on Windows has a code page, which lacks most letters and signs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import TextIOWrapper


@contextmanager
def tolerant_output() -> Iterator[None]:
    """Meanwhile, what standard output cannot encode is escaped. PyMC's progress bar needs this."""
    stream = sys.stdout
    if not isinstance(stream, TextIOWrapper) or stream.encoding.lower().startswith("utf"):
        yield
        return
    errors = stream.errors
    stream.reconfigure(errors="backslashreplace")
    try:
        yield
    finally:
        # This also flushes, into a pipe that may have been closed.
        with suppress(OSError):
            stream.reconfigure(errors=errors)

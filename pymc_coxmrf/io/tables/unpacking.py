"""A file's bytes, unpacked if it is compressed."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables import limits
from pymc_coxmrf.io.wording import listed

ZIP = b"PK\x03\x04"
STREAMS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}
WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
# zipfile raises the last three for passwords, unknown methods and impossible offsets.
DAMAGED = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    RuntimeError,
    ValueError,
    OverflowError,
)

CHUNK_BYTES = 2**24
# A gzipped file that was zipped to be mailed.
MAX_NESTING = 2


def read_bytes(file: Path, source: str) -> bytes:
    try:
        check_size = partial(limits.check_limit, limit=limits.MAX_BYTES, unit="bytes", source=source)
        check_size(file.stat().st_size)
        content = _read_all(file.open("rb"), check_size)
        check_unpacked = partial(limits.check_unpacked, packed_size=len(content), source=source)
        for _ in range(MAX_NESTING):
            if content.startswith(ZIP):
                content = _unzipped(content, check_unpacked, source)
            elif opener := next((STREAMS[start] for start in STREAMS if re.match(start, content)), None):
                content = _read_all(opener(io.BytesIO(content)), check_unpacked)
    except InputError:
        raise
    except DAMAGED as error:
        raise InputError(f"Cannot read {source}: {getattr(error, 'strerror', None) or error}.") from error
    return content


def _read_all(stream: IO[bytes], check_size: Callable[[int], None]) -> bytes:
    with stream, io.BytesIO() as content:
        while content.write(stream.read(CHUNK_BYTES)):
            check_size(content.tell())
        return content.getvalue()


def _unzipped(content: bytes, check_size: Callable[[int], None], source: str) -> bytes:
    """The archive's one file. A workbook, which is an archive too, stays as it is."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    check_size(sum(part.file_size for part in archive.infolist()))
    if WORKBOOK_PARTS & set(archive.namelist()):
        return content
    # macOS adds hidden files of its own.
    names = [name for name in archive.namelist() if name[-1:] != "/" and PurePosixPath(name).name[:1] != "."]
    if len(names) != 1:
        raise InputError(f"{source} holds {listed(names) or 'no file'}. Unpack it, and name the one to read.")
    return _read_all(archive.open(names[0]), check_size)

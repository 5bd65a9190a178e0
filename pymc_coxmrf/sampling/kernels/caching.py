"""numba's cache of machine code, made to survive damaged files and full disks. It leans on internals."""

import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile


def enable_caching(dispatcher: Any) -> None:
    # With no folder to write to, numba raises this, and the kernel is compiled in each process.
    with suppress(RuntimeError):
        dispatcher._cache = _ForgivingCache(dispatcher.py_func)


class _ForgivingCache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _CheckedFiles(IndexDataCacheFile):
    """Each file ends with a checksum, which pickle ignores. Damaged machine code would crash, or be wrong."""

    @contextmanager
    def _open_for_write(self, path: str) -> Iterator[io.BytesIO]:
        yield (content := io.BytesIO())
        with super()._open_for_write(path) as file:
            file.write(content.getvalue() + _checksum(content.getvalue()))

    def _load_index(self) -> Any:
        return super()._load_index() if _is_intact(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _is_intact(self._data_path(name)) else None


def _checksum(content: bytes) -> bytes:
    # Starting from 1, so that four zero bytes do not pass for an empty file.
    return zlib.crc32(content, 1).to_bytes(4)


def _is_intact(path: str) -> bool:
    try:
        content = Path(path).read_bytes()
    except OSError:
        return False
    return content[-4:] == _checksum(content[:-4])

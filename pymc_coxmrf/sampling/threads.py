"""Matrix products whose rounding does not depend on the number of cores, so that a seed's draws do not."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

# Finding the loaded libraries takes milliseconds; limiting them takes microseconds.
_controller = cache(ThreadpoolController)


def one_thread() -> AbstractContextManager[Any]:
    return _controller().limit(limits=1, user_api="blas")  # type: ignore[no-any-return]

"""The one way in which this project compiles a function."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, cached on disk where a folder is writable.

    numba notices edits to a function's own file only, so compiled code calls helpers of the same file.
    """

    def decorate(function: Function) -> Any:
        try:
            return numba.njit(cache=True, error_model="numpy", **options)(function)
        except RuntimeError:  # a read-only install, and no writable cache folder either
            return numba.njit(error_model="numpy", **options)(function)

    return decorate

"""Running many jobs on a `concurrent.futures` executor, such as Dask's."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any, Callable

from ._errors import MvskitError, MvskitWarning


def _task(caller: int, folder: str, function: Callable[..., Any], *arguments: Any) -> tuple[Any, list[str]]:
    """The value or the error of one job, and its warnings, which another process could not show the caller."""

    def outcome() -> Any:
        try:
            return function(*arguments)
        except MvskitError as error:
            return error

    if os.getpid() == caller and os.getcwd() == folder:
        return outcome(), []
    # Relative paths mean what they meant to the caller.
    os.chdir(folder)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", MvskitWarning)
        return outcome(), [str(warning.message) for warning in caught if warning.category is MvskitWarning]


def gather(executor: Executor, tasks: Sequence[tuple[Any, ...]]) -> list[Any]:
    """Runs each `(function, *arguments)`. Gives their values in order, with an `MvskitError` for each that failed."""
    futures = [executor.submit(_task, os.getpid(), os.getcwd(), *task) for task in tasks]
    try:
        finished = [future.result() for future in futures]
    except BaseException:
        for future in futures:
            future.cancel()
        raise
    for message in (message for _, messages in finished for message in messages):
        warnings.warn(message, MvskitWarning, stacklevel=4)
    return [value for value, _ in finished]

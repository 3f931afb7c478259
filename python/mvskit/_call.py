"""From keyword arguments to a command line, and from a finished call to a result."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Callable, TypeVar, Union

from . import _native
from ._errors import MvskitError, MvskitWarning, OptionError
from ._report import Report

Path = Union[str, "os.PathLike[str]"]
Function = TypeVar("Function", bound=Callable[..., Any])
R = TypeVar("R", bound=Report)

FLAGS = _native.flags()
_SEPARATORS = {"size": "x", "corners": "x", "projector": "x", "resize": "x", "k_size": "x", "shard": "/", "range": ":"}


def is_path(value: object) -> bool:
    return isinstance(value, (str, os.PathLike))


def _text(value: Any) -> str:
    return os.fsdecode(value) if is_path(value) else str(value)


def _items(value: Any, separator: str = ",") -> str:
    is_list = isinstance(value, Iterable) and not is_path(value)
    return separator.join(map(_text, value)) if is_list else _text(value)


def _keyword(flag: str) -> str:
    return "from_" if flag == "from" else flag.replace("-", "_")


def command_line(command: str, positionals: Iterable[Any], options: Mapping[str, Any]) -> list[str]:
    """The words of `command`. `threads` and `progress` belong to the call, not to the line."""
    flags = {_keyword(flag): f"--{flag}" for flag in FLAGS[command]}
    words = command.split()
    for name, value in options.items():
        if name in ("threads", "progress"):
            continue
        if name not in flags:
            raise TypeError(f"`{command}` has no option `{name}`. It has {', '.join(flags)}, threads and progress")
        value = value.tolist() if hasattr(value, "tolist") else value
        if value is None or value is False:
            continue
        if value is True:
            words.append(flags[name])
        elif isinstance(value, Mapping):
            words += [f"{flags[name]}={key}={_items(item)}" for key, item in value.items()]
        elif name in ("centre", "leakage"):
            words += [flags[name], *map(_items, value)]
        else:
            words.append(f"{flags[name]}={_items(value, _SEPARATORS.get(name, ','))}")
    given = (value if isinstance(value, (list, tuple)) else [value] for value in positionals if value is not None)
    paths = [path for some in given for path in some]
    return [*words, "--", *map(_text, paths)]


def as_json(options: Mapping[str, Any]) -> str:
    """Settings for the functions that are no command. NumPy's numbers and ranges count as plain ones."""
    given = {
        name: value for name, value in options.items() if value is not None and name not in ("threads", "progress")
    }
    return json.dumps(given, default=lambda value: value.tolist() if hasattr(value, "tolist") else list(value))


class Call:
    """The native side of one call, and what it reported."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        threads = options.get("threads")
        if threads is not None and not 1 <= threads <= 1024:
            raise OptionError(f"threads is {threads}. Give 1 to 1024, or None for all cores")
        self.work = _native.Work(threads or 0, bool(options.get("progress")))
        self.json: str | None = None
        self.text = ""

    def report(self, kind: type[R]) -> R:
        return kind(json.loads(self.json or "{}"), self.text)


@contextmanager
def calling(options: Mapping[str, Any], kind: type[Report] = Report) -> Iterator[Call]:
    """Raises the call's warnings when it ends. An error carries the report, if there was one."""
    call, failure = Call(options), None
    try:
        yield call
    except MvskitError as error:
        failure = error
    call.json, call.text, messages = call.work.transcript()
    for message in messages:
        warnings.warn(message, MvskitWarning, stacklevel=5)
    if failure:
        failure.result = call.report(kind) if call.json else None
        raise failure


def silence_drivers() -> None:
    """Mesa's layer for choosing a display's card prints errors where there is no display. We choose for ourselves."""
    os.environ.setdefault("NODEVICE_SELECT", "1")


def run(command: str, positionals: Iterable[Any], options: Mapping[str, Any], **more: Any) -> Report:
    return run_as(Report, command, positionals, {**options, **more})


def run_as(kind: type[R], command: str, positionals: Iterable[Any], options: Mapping[str, Any]) -> R:
    words = command_line(command, positionals, options)
    if command in ("reconstruct", "demo"):
        silence_drivers()
    with calling(options, kind) as call:
        _native.run(call.work, words)
    return call.report(kind)


def documents(command: str) -> Callable[[Function], Function]:
    """Adds the help of the command's flags to a function's docstring."""

    def document(function: Function) -> Function:
        lines = [f"\n        {_keyword(flag)}: {help_text}" for flag, help_text in FLAGS[command].items()]
        function.__doc__ = f"{function.__doc__}\n\n    Options, as in `mvskit {command} --help`:{''.join(lines)}\n"
        return function

    return document

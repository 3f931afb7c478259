"""Results: what `--json` prints, with attributes."""

from __future__ import annotations

import html
from typing import Any


def _wrapped(value: Any) -> Any:
    if isinstance(value, dict):
        return Report(value)
    return [_wrapped(item) for item in value] if isinstance(value, list) else value


class Report(dict[str, Any]):
    """A command's JSON report as a dict whose keys are also attributes. It prints as the command's table."""

    _text = ""

    def __init__(self, values: dict[str, Any] | None = None, text: str = "") -> None:
        super().__init__({key: _wrapped(value) for key, value in (values or {}).items()})
        if text:
            self._text = text.rstrip()

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"there is no `{name}`, only {', '.join(self)}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __repr__(self) -> str:
        return self._text or super().__repr__()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


class DtuResult(Report):
    """The result of `score_dtu`.

    That of one scan also has the scan's keys, as in `.accuracy.mean`. For several, see `.scans` and `.mean`.
    """

    def __getattr__(self, name: str) -> Any:
        if name in self or name.startswith("_"):
            return super().__getattr__(name)
        if len(self["scans"]) == 1 and not self["unscored"]:
            return getattr(self["scans"][0], name)
        if name == "overall" and self["mean"]:
            return self["mean"]["overall"]
        raise AttributeError(f"`{name}` is not the same for all scans. Use .scans[i].{name}, or .mean")

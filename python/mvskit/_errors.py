"""The package's exceptions and its warning."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._report import Report


class MvskitError(Exception):
    """A job failed. The message names the file, the cause and the fix."""

    result: Report | None = None
    """What was finished all the same, such as the other scans of a batch."""


class InputError(MvskitError, ValueError):
    """The content of a file or an array cannot be used."""


class OptionError(MvskitError, ValueError):
    """An option is unknown, out of range, or contradicts another."""


class FileError(MvskitError, OSError):
    """The system refused to read, write or fetch something."""


class MvskitWarning(UserWarning):
    """Something looks wrong, but the job went on."""

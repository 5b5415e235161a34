"""What goes into a reader and what comes out, whatever the format."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from regretless.errors import RegretlessError

if TYPE_CHECKING:
    from regretless.files.log_table import Period


class FileError(RegretlessError):
    """A data file, or one row of it, cannot be read."""

    code = "invalid_file"

    def __init__(self, detail: str, file: str, line: int | None = None) -> None:
        super().__init__(detail)
        self.file = file
        self.line = line

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}, line {self.line}"
        return f"{place}: {self.detail}"


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read files. What is left as None is worked out from the file."""

    format: str | None = None
    encoding: str | None = None
    skip_bad_rows: bool = False
    """Count and report a row that cannot be read, and go on."""
    actions: Sequence[str] = ()
    """The actions of a bandit log whose rows do not list them."""
    multiline: bool | None = None
    """VW text: whether an example spans several lines."""
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    """Whether a table's first row names its columns."""
    names: Sequence[str] = ()
    """The names of the columns of a table that has no header."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The column that holds each field, such as `label`: its name, or its number from 1."""
    positive: str | None = None
    """The binary label that means true. Any other then means false."""
    label_may_be_last: bool = False
    """Take a table's last column for the label if none is named so."""
    without_labels: bool = False
    """Do not read a table's labels, which then need not be valid."""
    ignore: Sequence[str] = ()
    """Columns that are not features."""
    exact_names: bool = False
    """Keep the letter case and spaces of column names."""
    keep_log: bool = False
    """Keep the field `log` of an exported log, which is no part of a `/learn` body."""
    archived: "Period | None" = None
    """What the parts of an archive cover that are read together."""


@dataclass(slots=True)
class Rows:
    """Consecutive rows of one file, each as the JSON body of a `/learn` call."""

    file: str
    bodies: list[bytes]
    lines: Sequence[int]
    """Where each row starts, from 1."""
    outlines: list[bytes] | None = None
    """The distinct bodies that remain when features are left out, if the reader knows them.

    Checking these few checks the labels of every row.
    """


@dataclass(kw_only=True)
class Report:
    """All that reading assumed or left out, so that none of it passes in silence."""

    on_note: Callable[[str], None] | None = None
    notes: list[str] = field(default_factory=list)
    bytes_read: int = 0
    """As stored, so before decompression."""
    bad_rows: int = 0
    unlabelled_rows: int = 0
    skipped_lines: int = 0
    """The lines of a decision log that are no decision."""
    unsettled_rows: int = 0
    """The decisions of an export that it may have only because of their rewards."""
    is_exported_log: bool = False
    """Whether rows had the field `log`, and so come in the order of time."""
    _lock: threading.Lock = field(default_factory=threading.Lock, repr=False, compare=False)

    def note(self, text: str) -> None:
        """Tell the user something, once."""
        if text not in self.notes:
            self.notes.append(text)
            if self.on_note:
                self.on_note(text)

    def reject(self, error: FileError, options: ReadOptions) -> None:
        """Raise a row's error, or count it if bad rows are to be skipped."""
        if not options.skip_bad_rows:
            raise error from None
        with self._lock:  # the reading thread and the parsing thread both find bad rows
            self.bad_rows += 1
        if self.bad_rows <= _BAD_ROWS_NAMED:
            self.note(f"skipped {error}")
        else:
            self.note("further bad rows are only counted")


_BAD_ROWS_NAMED = 20

"""The files of an archive, in a folder or an object store. Every call here blocks.

    model=NAME/generation=ID/FIRST-LAST-BEFORE-CHAIN.parquet

A part has the rows of the entries `FIRST` to `LAST`. `CHAIN` starts the chained hash of the last,
and `BEFORE` that of the entry before the first. So parts that continue one another can be told from
those of a future that restoring a backup undid.
"""

import contextlib
import io
import os
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from regretless.host import arrow, log_table, write_atomically
from regretless_service.admin.span import Span
from regretless_service.errors import UnavailableError
from regretless_service.settings import passwords_in
from regretless_service.store.interface import ModelKey

CHAIN_LENGTH = 8
NO_CHAIN = "0" * CHAIN_LENGTH

_PART = re.compile(r"(\d+)-(\d+)-(\w+)-(\w+)\.parquet")


class Part(NamedTuple):
    first: int
    last: int
    before: str
    chain: str
    folder: str

    @property
    def path(self) -> str:
        return f"{self.folder}/{self.first:012}-{self.last:012}-{self.before}-{self.chain}.parquet"


class ArchiveFiles:
    """Calls raise `UnavailableError` if the archive is out of reach, or a file is damaged."""

    def __init__(self, location: str) -> None:
        self._passwords = passwords_in(location)
        with self._reaching():
            address = location if "://" in location else os.path.abspath(location)
            self._system, root = arrow().fs.FileSystem.from_uri(address)
        self._root: str = root.rstrip("/")

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        failures = OSError, arrow().ArrowException
        try:
            yield
        except failures as error:
            cause = str(error)
            for password in self._passwords:
                cause = cause.replace(password, "***")
            raise UnavailableError(f"the archive cannot be used: {cause}") from None

    def check(self) -> None:
        """Write a file, and delete it."""
        self._put(path := f"{self._root}/.check-{os.urandom(6).hex()}", b"")
        with self._reaching():
            self._system.delete_file(path)

    def folder_of(self, key: ModelKey) -> str:
        return f"{self._root}/model={key.name}/generation={key.generation}"

    def names(self) -> list[str]:
        """The models that have an archive, deleted ones included."""
        found = (each.base_name.partition("model=") for each in self._list(self._root))
        return sorted(name for before, _, name in found if name and not before)

    def parts(self, key: ModelKey) -> list[Part]:
        """Oldest first."""
        return self._parts_under(self.folder_of(key))

    def parts_of_namesakes(self, name: str) -> list[Part]:
        """Of every model that has had this name."""
        return self._parts_under(f"{self._root}/model={name}")

    def _parts_under(self, folder: str) -> list[Part]:
        paths = (each.path.rpartition("/") for each in self._list(folder, recursive=True))
        named = ((_PART.fullmatch(name), inner) for inner, _, name in paths)
        return sorted(Part(int(m[1]), int(m[2]), m[3], m[4], inner) for m, inner in named if m)

    def _list(self, folder: str, *, recursive: bool = False) -> list[Any]:
        with self._reaching():
            selector = arrow().fs.FileSelector(folder, allow_not_found=True, recursive=recursive)
            return list(self._system.get_file_info(selector))

    def write(self, part: Part, rows: list[bytes], about: log_table.About) -> None:
        """Add or replace a part, whole or not at all."""
        log_table.write(lambda: rows, content := io.BytesIO(), about)
        self._put(part.path, content.getvalue())

    def _put(self, path: str, content: bytes) -> None:
        with self._reaching():
            if self._system.type_name == "local":
                Path(path).parent.mkdir(parents=True, exist_ok=True)
                write_atomically(Path(path), content)
            else:
                with self._system.open_output_stream(path) as stream:
                    stream.write(content)

    @contextlib.contextmanager
    def _opened(self, part: Part) -> Iterator[Any]:
        with self._reaching(), self._system.open_input_file(part.path) as file:
            yield arrow().parquet.ParquetFile(file)

    def about(self, part: Part) -> log_table.About:
        with self._opened(part) as file:
            if (about := log_table.about(file)) is None:
                raise UnavailableError(f"{part.path} in the archive was written by another program")
            return about

    def rows(self, part: Part, span: Span | None = None) -> list[bytes]:
        """As they were written, or with what is settled judged as in `span`."""
        downtime = self.about(part).downtime
        period = log_table.Period(span.since, span.uptime + downtime) if span else None
        with self._opened(part) as file:
            return list(chain.from_iterable(log_table.read(file, period, to_the_present=True)))

    def mentions(self, part: Part, subjects: frozenset[str]) -> bool:
        """It reads one column."""
        with self._opened(part) as file:
            present = file.read(["subject"], use_threads=False)["subject"].unique()
            return not subjects.isdisjoint(present.to_pylist())

    def erase(self, part: Part, subjects: frozenset[str]) -> int:
        """Write a part again without the subjects' requests, and count their rows."""
        rows = self.rows(part)
        left = [log_table.erased(row, subjects) for row in rows]
        self.write(part, left, self.about(part))
        return sum(one is not other for one, other in zip(rows, left))

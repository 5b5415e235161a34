"""One open file, as a format's reader sees it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

from regretless.files.rows import FileError, ReadOptions, Report, Rows
from regretless.files.text import BLOCK_BYTES, Block, name_of, read_blocks

_SAMPLE_LINES = 1000


class Source:
    """A file's lines, a sample of them to look ahead in, and where to report to."""

    def __init__(
        self, path: str, spec: Mapping[str, Any], options: ReadOptions, report: Report
    ) -> None:
        self.name = name_of(path)
        self.spec = spec
        self.task: str = spec["task"]
        self.options = options
        self.report = report
        self._unread = read_blocks(path, options.encoding, report)
        ahead: list[Block] = []
        self.sample: list[str] = []
        """The first lines."""
        for block in self._unread:
            ahead.append(block)
            lines = block.text.split(b"\n", _SAMPLE_LINES - len(self.sample))[:-1]
            self.sample += [line.decode() for line in lines]
            if len(self.sample) >= _SAMPLE_LINES or len(ahead) * BLOCK_BYTES >= 1 << 22:
                break
        self.blocks: Iterator[Block] = chain(ahead, self._unread)

    def close(self) -> None:
        self._unread.close()

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """Every line, with its number."""
        for block in self.blocks:
            yield from enumerate(block.text.split(b"\n")[:-1], block.line)

    def note(self, text: str) -> None:
        self.report.note(f"{self.name}: {text}")

    def error(self, detail: str, line: int | None = None) -> FileError:
        """An error that makes the whole file unreadable."""
        return FileError(detail, self.name, line)

    def reject(self, detail: object, line: int) -> None:
        """Refuse one row. This returns only if bad rows are to be skipped."""
        self.report.reject(self.error(str(detail), line), self.options)

    def transcode(
        self, records: Iterable[tuple[int, Any]], body_of: Callable[[Any], bytes | None]
    ) -> Iterator[Rows]:
        """Rows made from numbered records. `body_of` raises ValueError for a bad one."""
        bodies: list[bytes] = []
        lines: list[int] = []
        size = 0
        for line, record in records:
            try:
                body = body_of(record)
            except ValueError as error:
                self.reject(error, error.line if isinstance(error, LineError) else line)
                continue
            if body is not None:
                bodies.append(body)
                lines.append(line)
                size += len(body)
                if size >= BLOCK_BYTES:
                    yield Rows(self.name, bodies, lines)
                    bodies, lines, size = [], [], 0
        if bodies:
            yield Rows(self.name, bodies, lines)


class LineError(ValueError):
    """A fault in one line of a record that spans several."""

    def __init__(self, detail: object, line: int) -> None:
        super().__init__(str(detail))
        self.line = line

"""One open file, as a format's reader sees it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import Any

from regretless.files.rows import FileError, ReadOptions, Report, Rows
from regretless.files.text import BLOCK_BYTES, Block, name_of, read_blocks
from regretless.files.values import number, same_label, shown, truth

_SAMPLE_LINES = 1000


class Source:
    """A file's lines, a sample of them to look ahead in, and where to report to."""

    def __init__(
        self, path: str, spec: Mapping[str, Any], options: ReadOptions, report: Report
    ) -> None:
        self.path = path
        self.name = name_of(path)
        self.spec = spec
        self.task: str = spec.get("task", "")
        self.options = options
        self.report = report
        self._unread = read_blocks(path, options.encoding, report)
        self._ahead: list[Block] = []
        self._negative: str | None = None

    @cached_property
    def sample(self) -> list[str]:
        """The first lines. It must be asked for before `blocks`."""
        sample: list[str] = []
        for block in self._unread:
            self._ahead.append(block)
            lines = block.text.split(b"\n", _SAMPLE_LINES - len(sample))[:-1]
            sample += [line.decode() for line in lines]
            if len(sample) >= _SAMPLE_LINES or len(self._ahead) * BLOCK_BYTES >= 1 << 22:
                break
        return sample

    def blocks(self) -> Iterator[Block]:
        return chain(self._ahead, self._unread)

    def close(self) -> None:
        self._unread.close()

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """Every line, with its number."""
        for block in self.blocks():
            yield from enumerate(block.text.split(b"\n")[:-1], block.line)

    def note(self, text: str) -> None:
        self.report.note(f"{self.name}: {text}")

    def error(self, detail: str, line: int | None = None) -> FileError:
        """An error that makes the whole file unreadable."""
        return FileError(detail, self.name, line)

    def reject(self, detail: object, line: int) -> None:
        """Refuse one row. This returns only if bad rows are to be skipped."""
        self.report.reject(self.error(str(detail), line), self.options)

    def label(self, text: str) -> bool | float | str:
        """The `label` of a regression, binary or multiclass example, or a ValueError."""
        if self.task == "regression":
            return number(text, "label")
        if self.task == "binary":
            return self.truth(text)
        if ":" in text or "," in text:
            raise ValueError(f"{shown(text)} is not one class: is the task right for this file?")
        return text

    def truth(self, text: str) -> bool:
        """A binary label, or a ValueError."""
        if (positive := self.options.positive) is None:
            return truth(text)
        if same_label(text, positive):
            return True
        self._negative = self._negative or text
        if not same_label(text, self._negative):
            self.note(f"several labels are not {shown(positive)}, and all of them count as false")
        return False

    def transcode(
        self,
        records: Iterable[tuple[int, Any]],
        body_of: Callable[[Any], bytes | list[bytes] | None],
    ) -> Iterator[Rows]:
        """Rows made from numbered records. `body_of` raises ValueError for a bad one.

        It gives a list for a record that is several examples, of which a question needs only one.
        """
        bodies: list[bytes] = []
        lines: list[int] = []
        size = 0
        for line, record in records:
            try:
                body = body_of(record)
            except ValueError as error:
                self.reject(error, error.line if isinstance(error, LineError) else line)
                continue
            several = body if isinstance(body, list) else [body] if body else []
            for each in several[:1] if self.options.without_labels else several:
                bodies.append(each)
                lines.append(line)
                size += len(each)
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

"""The quick way through files of VW or libsvm text that have an example on each line.

It keeps no line numbers and stops at any bad row, so it is only for files that can be read again.
"""

import os
import random
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless.assembly.pipeline import Batch, Pipeline
from regretless.features.feature_spec import FeatureSpec
from regretless.files import libsvm, vw
from regretless.files.examples import Checker, read_ahead
from regretless.files.formats import Paths, opened
from regretless.files.rows import ReadOptions, Report, Rows
from regretless.files.source import Source
from regretless.files.sparse import read_lines, scanned
from regretless.files.sparse_batches import LineReader
from regretless.files.spool import Lines, Spool
from regretless.files.text import STANDARD_INPUT, Block, read_blocks

_LINE_LABELS = {"vw": vw.line_labels, "libsvm": libsvm.line_labels}


@dataclass
class Direct:
    paths: list[str]
    pipeline: Pipeline
    source: Source
    is_vw: bool
    fields_of: Callable[[str], Mapping[str, Any]]

    @classmethod
    def of(
        cls, paths: Paths, pipeline: Pipeline, options: ReadOptions, report: Report
    ) -> "Direct | None":
        """None unless all the files have one such format, and the spec names no field."""
        names = [os.fspath(path) for path in paths]
        if (
            options.skip_bad_rows
            or pipeline.task_name == "bandit"
            or pipeline.spec["features"] != FeatureSpec().as_stored()
            or not all(name != STANDARD_INPUT and os.path.isfile(name) for name in names)
        ):
            return None
        found = []
        for source, form in opened(names, pipeline.spec, options, Report()):
            if form not in _LINE_LABELS or not (fields_of := _LINE_LABELS[form](source)):
                return None
            source.report = report
            found.append(cls(names, pipeline, source, form == "vw", fields_of))
        is_alike = len(found) == len(names) and len({each.is_vw for each in found}) == 1
        return found[0] if is_alike else None

    def batches(
        self, generator: random.Random | None, on_block: Callable[[], None]
    ) -> Iterator[tuple[Batch, float | None]]:
        """Every labelled row. If `generator` shuffles them, each batch has the share then done."""
        options, report = self.source.options, self.source.report
        blocks = (
            text for path in self.paths for _, text in read_blocks(path, options.encoding, report)
        )
        if generator is None:
            windows = (Lines.of(np.frombuffer(bytearray(text), np.uint8)) for text in blocks)
            yield from ((batch, None) for batch, _ in read_ahead(self._read(read_ahead(windows))))
            return
        with Spool() as spool:
            for text in read_ahead(blocks):
                spool.add_text(text)
                on_block()
            for batch, done in read_ahead(self._read(read_ahead(spool.windows(generator), 1))):
                yield batch, done / spool.size

    def _read(self, windows: Iterator[Lines]) -> Iterator[tuple[Batch, int]]:
        reader = LineReader(self.is_vw, self.pipeline.limits.features)
        checker, done = Checker(self.pipeline, self.source.options, Report()), 0
        for window in windows:
            for lines in window.batches():
                batch, unlabelled = reader.batch(lines, self._rows_of, checker)
                self.source.report.unlabelled_rows += unlabelled
                done += int((lines.ends - lines.starts).sum()) + len(lines.ends)
                yield batch, done

    def _rows_of(self, text: bytes) -> Rows:
        blocks = scanned([Block(0, text)], is_vw=self.is_vw)
        parts = list(read_lines(self.source, blocks, self.fields_of))
        bodies = [body for part in parts for body in part.bodies]
        return Rows(self.source.name, bodies, [line for part in parts for line in part.lines])

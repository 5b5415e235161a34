"""Sends the rows of tables to one of a catalogue's routes, while it reads on."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import msgspec

from regretless.files.formats import read_table
from regretless.files.rows import FileError, ReadOptions
from regretless.inputs.catalogue import MOST_IN_A_CALL
from regretless_client import Client, RefusedError
from regretless_service.cli.reading import Display

CALL_BYTES = 2**20

Row = dict[str, Any]


class _Call(NamedTuple):
    file: str
    lines: list[int]
    items: list[bytes]


class TableSender:
    """One call is in flight at a time, so rows arrive in order."""

    def __init__(self, client: Client, route: str, display: Display, options: Row) -> None:
        self._client, self._route, self._display = client, route, display
        self._options = ReadOptions(exact_names=True, header=True, **options)

    def send(
        self, files: Sequence[str], strings: Sequence[str], convert: Callable[[Row], Row | None]
    ) -> list[Row]:
        """The answers. `convert` gives None to pass over a row, and `ValueError` if it is bad."""
        sent: list[Future[Row]] = []
        count = 0
        with ThreadPoolExecutor(1) as background:
            for call in (each for file in files for each in self._calls(file, strings, convert)):
                if sent:
                    count += sent[-1].result()["stored"]
                else:
                    self._create_if_absent()
                self._display.show(f"Loading {self._route}", f"{count:,} rows")
                sent.append(background.submit(self._post, call))
        if not sent:
            raise FileError("there is no row to load", ", ".join(files))
        return [each.result() for each in sent]

    def _create_if_absent(self) -> None:
        try:
            self._client.describe()
        except RefusedError as error:
            if error.status != 404:
                raise
            self._client.create({"task": "bandit", "catalogue": {}})

    def _calls(
        self, file: str, strings: Sequence[str], convert: Callable[[Row], Row | None]
    ) -> Iterator[_Call]:
        report, encode = self._display.report, msgspec.json.encode
        call, size = _Call(file, [], []), 0
        for line, row in read_table(file, self._options, report, strings):
            try:
                if (item := convert(row)) is None:
                    continue
            except ValueError as error:
                report.reject(FileError(str(error), file, line), self._options)
                continue
            call.lines.append(line)
            call.items.append(body := encode(item))
            if (size := size + len(body)) >= CALL_BYTES or len(call.items) == MOST_IN_A_CALL:
                yield call
                call, size = _Call(file, [], []), 0
        if call.items:
            yield call

    def _post(self, call: _Call) -> Row:
        while True:
            body = b'{"items":[%b]}' % b",".join(call.items)
            try:
                answer: Row = self._client.request("POST", f"/models/{{model}}/{self._route}", body)
            except RefusedError as error:
                if not (found := re.match(r"/items/(\d+)(.*)", error.pointer)):
                    raise
                del call.items[position := int(found[1])]
                detail = f"{found[2]}: {error.detail}" if found[2] else error.detail
                refusal = FileError(detail, call.file, call.lines.pop(position))
                self._display.report.reject(refusal, self._options)
            else:
                return answer

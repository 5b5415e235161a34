"""The file formats, and which of them a file is in."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import PurePath
from typing import Any, NamedTuple

from regretless.files import conll, dsjson, jsonl, libsvm, table, vw
from regretless.files.rows import ReadOptions, Report, Rows
from regretless.files.source import Source

Paths = Iterable[str | os.PathLike[str]]


class Format(NamedTuple):
    read: Callable[[Source], Iterator[Rows]]
    recognises: Callable[[list[str]], bool]
    """Whether a file that starts with these lines, none of them blank, is in this format."""
    suffixes: tuple[str, ...] = ()
    """Those that settle the matter."""


FORMATS = {  # in the order in which they are tried
    "dsjson": Format(dsjson.read, dsjson.recognises, (".dsjson",)),
    "jsonl": Format(jsonl.read, jsonl.recognises),
    "libsvm": Format(libsvm.read, libsvm.recognises, (".libsvm", ".svm")),
    "vw": Format(vw.read, vw.recognises, (".vw",)),
    "csv": Format(table.read, table.recognises, (".csv", ".tsv")),
    "conll": Format(conll.read, conll.recognises, (".conll", ".conllu")),
}


def read_rows(
    paths: Paths,
    spec: Mapping[str, Any],
    options: ReadOptions | None = None,
    report: Report | None = None,
) -> Generator[Rows]:
    """Stream files as `/learn` bodies for a model with this spec. The path `-` is standard input.

    Raises `FileError`, with the file and the line. The bodies are JSON objects; whether the model
    accepts them is for `regretless.files.examples` to find out.
    """
    options, report = options or ReadOptions(), report or Report()
    for path in paths:
        with closing(Source(os.fspath(path), spec, options, report)) as source:
            if not any(line.strip() for line in source.sample):
                if any(text.strip() for _, text in source.lines()):
                    raise source.error(f"the first {len(source.sample):,} lines are blank")
                source.note("the file is empty")
                continue
            name = options.format or _detect(source)
            if name not in FORMATS:
                raise source.error(f"no format is called {name!r}; there are {', '.join(FORMATS)}")
            yield from FORMATS[name].read(source)


def _detect(source: Source) -> str:
    suffixes = PurePath(source.name.lower()).suffixes[-2:]
    lines = [line for line in source.sample if line.strip()]
    by_suffix = [name for name, one in FORMATS.items() if set(one.suffixes) & set(suffixes)]
    found = by_suffix or [name for name, one in FORMATS.items() if one.recognises(lines)]
    if source.task == "sequence" and not {"jsonl", "vw"} & set(found[:1]):
        return "conll"
    if not found:
        raise source.error(f"cannot tell the format; give --format, one of {', '.join(FORMATS)}")
    return found[0]

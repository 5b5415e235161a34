"""The file formats, and which of them a file is in."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import PurePath
from typing import Any, NamedTuple

from regretless.files import conll, delimited, dsjson, fasttext, jsonl, libsvm, parquet, table, vw
from regretless.files.columns import Table
from regretless.files.other_formats import SPACED_TABLE, is_spaced_table, text_format
from regretless.files.rows import ReadOptions, Report, Rows
from regretless.files.source import Source

Paths = Iterable[str | os.PathLike[str]]


class Format(NamedTuple):
    read: Callable[[Source], Iterator[Rows]]
    recognises: Callable[[list[str]], bool] = lambda _: False
    """Whether a file that starts with these lines, none of them blank, is in this format."""
    suffixes: tuple[str, ...] = ()
    """Those that settle the matter."""
    tables: Callable[[Source], Iterator[Table]] | None = None


FORMATS = {  # in the order in which they are tried
    "dsjson": Format(dsjson.read, dsjson.recognises, (".dsjson",)),
    "jsonl": Format(jsonl.read, jsonl.recognises, tables=jsonl.tables),
    "fasttext": Format(fasttext.read, fasttext.recognises),
    "libsvm": Format(libsvm.read, libsvm.recognises, (".libsvm", ".svm")),
    "vw": Format(vw.read, vw.recognises, (".vw",)),
    "csv": Format(delimited.read, delimited.recognises, (".csv", ".tsv"), delimited.tables),
    "conll": Format(conll.read, suffixes=(".conll", ".conllu")),
    "parquet": Format(parquet.read, tables=parquet.tables),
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
    names, options = [os.fspath(path) for path in paths], options or ReadOptions()
    if options.keep_log:
        options = replace(options, archived=parquet.archived_period(names))
    for source, name in opened(names, spec, options, report or Report()):
        yield from FORMATS[name].read(source)


def read_table(
    path: str | os.PathLike[str],
    options: ReadOptions | None = None,
    report: Report | None = None,
    strings: Sequence[str] = (),
) -> Generator[tuple[int, dict[str, Any]]]:
    """Stream the rows of CSV, TSV, JSON Lines or Parquet, each with its line.

    Columns are named and typed as features are, and those in `strings` are never numbers. Absent
    values are left out. Raises `FileError`.
    """
    spec = {"features": {"categorical": strings}}
    for source, name in opened([path], spec, options or ReadOptions(), report or Report()):
        if (tables := FORMATS[name].tables) is None:
            raise source.error(f"{name} is no table; give CSV, TSV, JSON Lines or Parquet")
        for one in tables(source):
            yield from table.plain_rows(source, one)


def opened(
    paths: Paths, spec: Mapping[str, Any], options: ReadOptions, report: Report
) -> Iterator[tuple[Source, str]]:
    """Each file that is not empty, with the name of its format. It is open until the next."""
    for path in paths:
        with closing(Source(os.fspath(path), spec, options, report)) as source:
            if options.format == "parquet" or parquet.is_parquet(source.path):
                yield source, "parquet"
            elif any(line.strip() for line in source.sample):
                yield source, _format_of(source)
            elif any(text.strip() for _, text in source.lines()):
                raise source.error(f"the first {len(source.sample):,} lines are blank")
            else:
                source.note("the file is empty")


def _format_of(source: Source) -> str:
    if name := source.options.format:
        if name not in FORMATS:
            raise source.error(f"no format is called {name!r}; there are {', '.join(FORMATS)}")
        return name
    suffixes = PurePath(source.name.lower()).suffixes[-2:]
    lines = [line for line in source.sample if line.strip()]
    if what := text_format(lines):
        raise source.error(f"this is {what}")
    by_suffix = [name for name, one in FORMATS.items() if set(one.suffixes) & set(suffixes)]
    found = by_suffix or [name for name, one in FORMATS.items() if one.recognises(lines)]
    if not source.task:
        return "jsonl" if "jsonl" in found else "csv"
    if source.task == "sequence" and not {"jsonl", "vw"} & set(found[:1]):
        return "conll"
    if not found and is_spaced_table(lines):
        raise source.error(f"this is {SPACED_TABLE}")
    if not found:
        raise source.error(f"cannot tell the format; give --format, one of {', '.join(FORMATS)}")
    return found[0]

"""CoNLL: a token on each line, in columns, and a blank line after each sentence.

The token is the first column and its tag the last. In CoNLL-U, and wherever the first column
numbers the tokens, they are the second and the fourth (UPOS) or, with fewer columns, the third.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

import msgspec

from regretless.files.rows import Rows
from regretless.files.source import LineError, Source

_NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # CoNLL-U's multiword tokens and empty nodes
_METADATA = re.compile(r"# [\w.]+ ?=")
_HEADER = re.compile(
    r"((id|index) )?(word|token|form)s? (\w+ )*(tag|label|ner|pos|upos)s?", re.IGNORECASE
)
_CONLLU_COLUMNS = 10


def read(source: Source) -> Iterator[Rows]:
    if source.task != "sequence":
        raise source.error(f"CoNLL files hold sequences, and the task is {source.task}")
    sample = [line for line in source.sample if line.strip() and not line.startswith(("#", "-DOC"))]
    tabbed = 2 * sum("\t" in line.strip() for line in sample) > len(sample)

    def split(line: str) -> list[str]:
        if tabbed:
            return [cell.strip(" ") for cell in line.rstrip(" \t").split("\t")]
        return re.split(r"[ \t]+", line.strip(" \t"))

    table = [split(line) for line in sample]
    header = table.pop(0) if table and _HEADER.fullmatch(" ".join(table[0])) else None
    if header:
        source.note("the first line names the columns, and is left out")
    width = Counter(map(len, table)).most_common(1)[0][0] if table else 2
    firsts = [cells[0] for cells in table]
    numbered = (width > 2 or (width == 2 and firsts[:2] == ["1", "2"])) and all(
        re.fullmatch(r"\d+([-.]\d+)?", cell) for cell in firsts
    )
    usual_tag = (4 if width == _CONLLU_COLUMNS else 3) if numbered else width
    token = _column(source, "token", 2 if numbered else 1, width)
    tag = _column(source, "label", usual_tag, width) if width > 1 + numbered else None

    def body_of(sentence: list[tuple[int, bytes]]) -> bytes | None:
        tokens: list[str] = []
        labels: list[str] = []
        for number, raw in sentence:
            line = raw.decode()
            cells = split(line)
            # `#` is also a token, so a comment is a line that does not fit the columns.
            is_odd = numbered or len(cells) != width or _METADATA.match(line)
            is_comment = line.startswith("#") and is_odd and not tokens
            if is_comment or cells[0] == "-DOCSTART-" or cells == header:
                continue
            if numbered and _NOT_A_WORD.fullmatch(cells[0]):
                continue
            if len(cells) != width:
                raise LineError(f"{len(cells)} columns, where other lines have {width}", number)
            tokens.append(cells[token])
            if tag is not None:
                labels.append(cells[tag])
        if not tokens:
            return None
        is_tagged = any(label != "_" for label in labels)
        return msgspec.json.encode({"tokens": tokens, **({"labels": labels} if is_tagged else {})})

    groups = groupby(source.lines(), lambda line: bool(line[1].strip()))
    sentences = (list(lines) for filled, lines in groups if filled)
    return source.transcode(((lines[0][0], lines) for lines in sentences), body_of)


def _column(source: Source, field: str, usual: int, width: int) -> int:
    chosen = source.options.columns.get(field, str(usual))
    if chosen not in map(str, range(1, width + 1)):
        raise source.error(f"the {field} column must be a number from 1 to {width}, not {chosen!r}")
    return int(chosen) - 1

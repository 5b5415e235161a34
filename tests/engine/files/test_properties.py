"""Seeded round trips and fuzzing of the parsers."""

import contextlib
import csv
import io
import json
import random

import numpy as np
import pytest

from regretless.files import text
from regretless.files.rows import FileError
from regretless.files.sparse import checked
from regretless.files.sparse_scan import FAULT, GROWTH, SLOT_FIELDS, TANGLED, scan
from tests.engine.files.test_formats import EVENT
from tests.engine.files.test_table import CLEAN, SEMICOLONS


def spelled_number(generator):
    whole = generator.choice(["", "0", "00", "7", "012", str(generator.randrange(10**6))])
    fraction = generator.choice([".5", ".0625", ".10"] + (["", "."] if whole else []))
    exponent = generator.choice(["", "", "e3", "E-04", "e+1"])
    return generator.choice(["", "-", "+"]) + whole + fraction + exponent


def test_vw_features_keep_their_names_and_values(read, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 997)
    generator = random.Random(0)
    lines, expected = [], []
    for _ in range(300):
        line, features = "1 ", {}
        for space in generator.sample("abc", generator.randint(1, 3)):
            scale = generator.choice([None, spelled_number(generator)])
            line += f"|{space}" + (f":{scale} " if scale else " ")
            features[space] = {}
            for position in range(generator.randrange(5)):
                name = "".join(generator.choices("x9é\"\\'#,{😀", k=3)) + str(position)
                value = spelled_number(generator)
                line += f"{name}:{value}" + generator.choice([" ", "\t", "  "])
                features[space][name] = pytest.approx(float(value) * float(scale or 1), rel=1e-11)
        lines.append(line)
        expected.append(features)
    assert [row["features"] for row in read("\n".join(lines))] == expected
    assert read.lines == list(range(1, 301))


@pytest.mark.parametrize("is_vw", [True, False])
def test_the_scanner_writes_json_or_a_fault_and_stays_in_bounds(is_vw):
    generator = random.Random(1)
    pieces = [*"||::  \t019.-+eE#'\"\\ax\x01", "1:1 ", "|n:1e-7 ", "1e400", "shared", "a a a "]
    lines = ["".join(generator.choices(pieces, k=generator.randrange(12))) for _ in range(20_000)]
    transcoded = 0
    for line in [*lines, "|:-1.23456789e-50" + " a" * 500, "|" + " :1" * 500, "|a" * 500]:
        content = np.frombuffer(f"{line}\n".encode(), np.uint8)
        room = GROWTH * len(content) + 64
        heads, bodies = np.zeros(len(content) + 64, np.uint8), np.zeros(room + 64, np.uint8)
        seen = np.zeros((2 * len(content), SLOT_FIELDS), np.int64)
        _, size, irregular = scan(content, is_vw, heads, bodies, seen)
        assert not heads[len(content) :].tobytes().strip(b"\0")
        assert not bodies[room:].tobytes().strip(b"\0")
        body = bodies[: size - 1].tobytes()
        assert irregular == (not body or body[0] in (FAULT, TANGLED))
        if body and body[0] != FAULT:
            transcoded += isinstance(json.loads(b'{"features":' + checked(body))["features"], dict)
    assert transcoded > 2000


@pytest.mark.parametrize("delimiter", ",;\t")
def test_what_the_csv_module_writes_is_read_back(read, delimiter):
    generator = random.Random(2)
    cells = ["x" + "".join(generator.choices('a ,;"\n\té|', k=6)) + "y" for _ in range(200)]
    saved = io.StringIO()
    csv.writer(saved, delimiter=delimiter).writerows([("t", "label"), *zip(cells, cells)])
    rows = read(saved.getvalue(), name="a.csv")
    assert rows == [{"label": cell, "features": {"t": cell}} for cell in cells]


@pytest.mark.parametrize(
    ("task", "sound"),
    [
        ("multiclass", CLEAN),
        ("regression", SEMICOLONS.replace(";a", ";1").replace(";b", ";2")),
        ("multilabel", "2 9 5\n0,4 1:1 8:.5\n 2:1\n"),
        ("regression", "1 2 'tag |a:2 x y:.5\n-1 | z:w\n"),
        ("bandit", "shared | s\n0:1:.5 | a\n| b\n\n| c\n"),
        ("cost_sensitive", "1:1 | a\n2:0 | b\n\n1:1 | c\n"),
        ("bandit", json.dumps(EVENT)),
        ("multiclass", '{"label": "a", "features": {"x": [1, 2]}, "model": "m"}\n'),
        ("sequence", "# c\n1\ta\tX\n2\tb\tY\n\n1\tc\tX\n"),
        ("sequence", "1 | a\n2 | b\n"),
    ],
)
def test_a_damaged_file_gives_rows_or_a_message(read, task, sound):
    generator = random.Random(3)
    readable = 0
    for _ in range(200):
        damaged = bytearray(sound.encode())
        for _ in range(generator.randint(1, 4)):
            at = generator.randrange(len(damaged) + 1)
            noise = generator.choices(
                b'\n\r\t ,;|:"#{}[]1.e-\\\x00\xc3\x1c', k=generator.randrange(3)
            )
            damaged[at : at + generator.choice([0, 1, 1, 9])] = noise
        with contextlib.suppress(FileError):
            rows = read(bytes(damaged), task, skip_bad_rows=generator.random() < 0.5)
            assert all(isinstance(row, dict) for row in rows)
            readable += 1
    assert readable > 10

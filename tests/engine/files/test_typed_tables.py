"""Parquet, JSON Lines with no `features`, and any table as plain rows."""

import gzip
import io
import json
import sys
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from regretless.errors import RegretlessError
from regretless.files.formats import read_table
from regretless.files.rows import FileError
from tests.engine.files.test_table import CLEAN, ROWS

RECORDS = [{**row["features"], "label": row["label"]} for row in ROWS]


def parquet(rows=None, **columns):
    saved = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows) if rows else pa.table(columns), saved)
    return saved.getvalue()


def json_lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


every_form = pytest.mark.parametrize("save", [parquet, json_lines])


@every_form
@pytest.mark.parametrize("rows", [RECORDS, ROWS], ids=["flat", "bodies"])
def test_a_typed_table_reads_as_its_csv_does(read, save, rows):
    assert (read(save(rows)), read.lines, read.notes) == (ROWS, [1, 2, 3], "")


@every_form
@pytest.mark.parametrize(
    ("task", "given", "options", "fields"),
    [
        ("binary", {"label": 1}, {}, {"label": True}),
        (
            "binary",
            {"Kind": "spam"},
            {"columns": {"label": "kind"}, "positive": "ham"},
            {"label": False},
        ),
        ("multiclass", {"label": 3.0}, {}, {"label": "3"}),
        ("multiclass", {"label": None}, {}, {}),
        ("regression", {"label": 1e-7}, {}, {"label": 1e-7}),
        ("multilabel", {"labels": ["a", "b"]}, {}, {"labels": ["a", "b"]}),
        ("multilabel", {"labels": "a|b"}, {}, {"labels": ["a", "b"]}),
        ("cost_sensitive", {"cost_a": 1, "cost_b": None}, {}, {"costs": {"a": 1}}),
        (
            "bandit",
            {"action": 2, "probability": 0.5, "reward": 1},
            {"actions": ["1", "2"]},
            {"actions": ["1", "2"], "action": "2", "probability": 0.5, "reward": 1},
        ),
        (
            "sequence",
            {"tokens": ["to", "to"], "tags": [3, 3]},
            {"columns": {"label": "tags"}},
            {"tokens": ["to", "to"], "labels": [3, 3]},
        ),
    ],
)
def test_each_task_s_labels(read, save, task, given, options, fields):
    assert read(save([{"x": "7", **given}]), task, **options) == [
        {**fields, "features": {"x": "7"}}
    ]


def test_parquet_s_types(read):
    content = parquet(
        price=[Decimal("1.25"), None],
        ratio=pa.array([0.5, float("nan")], pa.float32()),
        account=[10**17, 7],
        colour=pa.array(["red", "red"]).dictionary_encode(),
        seen=pa.array([datetime(2024, 3, 1, 9, 30), None], pa.timestamp("ms")),
        counts=pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int8())),
        tags=[["a", "b"], None],
        photo=[b"\xff", b""],
        __index_level_0__=[5, 9],
        label=["a", "b"],
    )
    first, second = (row["features"] for row in read(content))
    assert first == {
        "price": 1.25,
        "ratio": 0.5,
        "account": str(10**17),
        "colour": "red",
        "seen": "2024-03-01 09:30:00.000",
        "counts": {"a": 1},
        "tags": ["a", "b"],
    }
    assert second == {"account": 7, "colour": "red"}
    assert "'photo' holds bytes" in read.notes
    assert "'seen' holds dates" in read.notes


def test_a_bad_row_of_parquet_is_named_by_its_number(read):
    content = parquet(x=range(9000), label=["1"] * 8999 + ["many"])
    with pytest.raises(FileError, match="line 9000: the label 'many'"):
        read(content, "regression")
    assert len(read(content, "regression", skip_bad_rows=True)) == 8999


def test_parquet_that_cannot_be_read_says_why(read, monkeypatch):
    content = parquet(RECORDS)
    with pytest.raises(FileError, match="cannot be read as Parquet"):
        read(content[:-20])
    with pytest.raises(FileError, match="compressed again"):
        read(gzip.compress(content))
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(RegretlessError, match=r"regretless\[parquet\]"):
        read(content)


def test_a_name_that_first_comes_late_in_json_lines_is_a_feature(read, monkeypatch):
    monkeypatch.setattr("regretless.files.jsonl.BLOCK_BYTES", 100)
    rows = read(json_lines([{"x": 1, "label": "a"}] * 50 + [{"Y": 2, "label": "b"}]))
    assert (len(rows), rows[-1]) == (51, {"label": "b", "features": {"y": 2}})


@pytest.mark.parametrize(
    "content", [CLEAN.encode(), parquet(RECORDS), json_lines(RECORDS)], ids=len
)
def test_any_table_gives_plain_rows(tmp_path, content):
    (path := tmp_path / "items").write_bytes(content)
    assert [row for _, row in read_table(path)] == RECORDS
    assert next(read_table(path, strings=["unit_price"]))[1]["unit_price"] == "1234.5"

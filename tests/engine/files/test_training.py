import json
import random

import pytest

from regretless.assembly.pipeline import Pipeline
from regretless.assembly.spec import complete
from regretless.files import spool
from regretless.files.examples import read_ahead
from regretless.files.rows import FileError, ReadOptions, Report
from regretless.files.scoring import evaluate
from regretless.files.training import PATIENCE, train


def new_model():
    return Pipeline(complete({"task": "multiclass"}))


def write(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))
    return [path]


def test_every_format_teaches_the_same_model(tmp_path):
    generator = random.Random(0)
    rows = [(generator.choice("abc"), generator.randrange(99) / 8, at % 7) for at in range(200)]
    files = {
        "vw": [f"{label} | 1:{x} 2:{y}" for label, x, y in rows],
        "svm": [f"{label} 1:{x} 2:{y}" for label, x, y in rows],
        "csv": ["label,1,2", *(f"{label},{x},{y}" for label, x, y in rows)],
        "jsonl": [json.dumps({"label": c, "features": {"2": y, "1": x}}) for c, x, y in rows],
    }
    runs = [train(new_model(), write(tmp_path / name, lines)) for name, lines in files.items()]
    assert {run.pipeline.version for run in runs} == {200}
    assert len({run.pipeline.snapshot().digest() for run in runs}) == 1


def test_repeated_features_and_namespaces_add_up(tmp_path):
    models = [
        train(new_model(), write(tmp_path / "a.vw", [f"a {features}", "b |n x y"])).pipeline
        for features in ("|n x x |m z |n y", "|n x:2 y |m z")
    ]
    assert models[0].snapshot().digest() == models[1].snapshot().digest()


def test_passes_shuffle_a_sorted_file_and_are_repeatable(tmp_path):
    generator = random.Random(1)
    lines = [f"{c} | x{c}:{generator.gauss(1, 0.2)} all" for c in range(4) for _ in range(200)]
    paths = write(tmp_path / "a.vw", lines)
    run, again = (train(new_model(), paths, passes=3) for _ in range(2))
    assert 50 < run.held_out_rows < 110
    assert run.held_out[run.best_pass - 1]["error"] == 0
    assert evaluate(run.pipeline, paths).values()["error"] == 0
    assert run.pipeline.snapshot().digest() == again.pipeline.snapshot().digest()


def test_the_best_pass_is_kept_and_then_learns_the_held_out_rows(tmp_path, monkeypatch):
    merits = iter([1, 3, 2, 2, 2])
    monkeypatch.setattr("regretless.files.measures.Measures.merit", lambda _: next(merits))
    paths = write(tmp_path / "a.vw", [f"{at % 2} | x{at}" for at in range(1000)])
    run = train(new_model(), paths, passes=30)
    assert (run.best_pass, run.passes) == (2, 2 + PATIENCE)
    assert run.pipeline.version == 2 * (1000 - run.held_out_rows) + run.held_out_rows


def test_a_small_file_is_not_judged_by_a_handful_of_rows(tmp_path):
    report = Report()
    run = train(new_model(), write(tmp_path / "a.vw", ["a | x"] * 40), passes=5, report=report)
    assert (run.pipeline.version, run.held_out) == (200, [])
    assert "too few rows" in report.notes[0]


@pytest.mark.parametrize("bad", ["a -1 | x", "a | x:1e30", "a" * 300 + " | x"])
def test_what_the_model_refuses_is_reported_with_its_line(tmp_path, bad):
    paths = write(tmp_path / "a.vw", ["a | x", "| x", bad, "b | y"])
    with pytest.raises(FileError, match=r"a\.vw, line 3"):
        train(new_model(), paths)
    report = Report()
    run = train(new_model(), paths, options=ReadOptions(skip_bad_rows=True), report=report)
    assert (run.pipeline.version, report.unlabelled_rows, report.bad_rows) == (2, 1, 1)


def test_a_spool_larger_than_its_window_gives_each_row_once(monkeypatch):
    monkeypatch.setattr(spool, "WINDOW_BYTES", 5000)
    monkeypatch.setattr(spool, "PAGE_BYTES", 200)
    bodies = [b"%05d" % number for number in range(10_000)]
    with spool.Spool() as rows:
        rows.add(bodies[:4321])
        rows.add(bodies[4321:])
        batches = list(rows.bodies(random.Random(0)))
        assert [body for batch in rows.bodies(None) for body in batch] == bodies
    assert sorted(body for batch in batches for body in batch) == bodies
    assert max(map(len, batches)) < 1200
    assert int(max(batches[0])) - int(min(batches[0])) > 2000


def test_reading_ahead_delivers_what_came_before_an_error():
    items = read_ahead(1 / number for number in (1, 2, 0))
    assert [next(items), next(items)] == [1, 0.5]
    with pytest.raises(ZeroDivisionError):
        next(items)

"""Ordinary files that would make a model look better than it is."""

import random
from pathlib import Path

import pytest

from tests.service.cli.samples import printed


def reviews(count, classes=2, signal=0.2, seed=0):
    """Rows of text, sorted by label."""
    chance = random.Random(seed)

    def word(label):
        return f"t{label}w{chance.randrange(30)}" if chance.random() < signal else common()

    def common():
        return f"w{int(chance.paretovariate(0.7)) % 500}"

    labels = (label for label in range(classes) for _ in range(count // classes))
    return [" ".join(word(label) for _ in range(12)) + f",{label}" for label in labels]


def write(name, rows, header="text,label"):
    Path(name).write_text("".join(f"{row}\n" for row in [header, *rows]), encoding="utf-8")


@pytest.mark.parametrize("source", ["sorted.csv", "-"])
def test_a_sorted_file_is_shuffled(run, source):
    write("sorted.csv", reviews(2000, classes=10))
    write("new.csv", reviews(500, classes=10, seed=1))
    stdin = Path("sorted.csv").read_text()
    result = run(f"train {source} --task multiclass -o m", stdin=stdin)
    tested = run("test new.csv --model m")
    assert printed(tested)["error"] < min(printed(result)["stats"]["progressive_loss"], 0.15)
    assert result.stderr == tested.stderr == ""


def test_in_its_own_order_a_sorted_file_is_noted(run):
    write("sorted.csv", reviews(1000))
    result = run("train sorted.csv --task binary --no-shuffle -o m")
    assert printed(result)["stats"]["trivial_loss"] == pytest.approx(0.002)
    assert "sorted or in runs" in result.stderr


def test_later_passes_leave_the_progressive_figures_alone(run):
    write("noise.csv", reviews(600, signal=0))
    stats = printed(run("train noise.csv --task multiclass --passes 9 --holdout 0 -o m"))["stats"]
    assert (stats["learned"], stats["progressive_loss"] > 0.45) == (5400, True)


def test_a_model_that_is_no_better_than_the_trivial_answer_is_noted(run):
    write("old.csv", reviews(1000, signal=0))
    write("new.csv", reviews(1000, signal=0, seed=1))
    assert "no better than the trivial" in run("train old.csv --task binary -o m").stderr
    assert "no better than the trivial" in run("test new.csv --model m").stderr


def test_rare_positives_that_are_never_found_are_noted(run):
    rows = [f"{row[:-2]},{int(at % 200 == 0)}" for at, row in enumerate(reviews(4000, signal=0))]
    write("old.csv", rows[:3000])
    write("new.csv", rows[3000:])
    assert "always saying no" in run("train old.csv --task binary -o m").stderr
    result = run("test new.csv --model m")
    assert printed(result)["error"] == pytest.approx(printed(result)["trivial"]["error"])
    assert "always saying no" in result.stderr


def test_copied_rows_and_rows_of_the_training_data_are_noted(run):
    rows = reviews(1000)
    write("oversampled.csv", rows + rows[:100] * 9)
    assert "If they are copies" in run("train oversampled.csv --task binary -o m").stderr
    write("plain.csv", rows)
    run("train plain.csv --task binary -o m")
    write("leaky.csv", rows[::2] + reviews(500, seed=1))
    assert "in the model's training data" in run("test leaky.csv --model m").stderr


def test_a_column_that_is_filled_in_after_the_outcome_is_noted(run):
    rows = [f"{at % 7},{'ref' * (at % 50 == 0)},{int(at % 50 == 0)}" for at in range(200)]
    write("clicks.csv", rows, "app,order,label")
    assert "'order' is filled just where" in run("train clicks.csv --task binary -o m").stderr


def test_a_log_of_a_fixed_rule_shows_no_gain(run):
    chance = random.Random(0)
    actions = chance.choices(["coupon", "plain"], k=1000)
    rows = [f"{each},1,{int(chance.random() < 0.1 + 0.4 * (each < 'd'))}" for each in actions]
    write("log.csv", rows, "action,probability,reward")
    assert not printed(run("train log.csv --task bandit --actions plain,coupon -o m"))["shuffled"]
    result = run("test log.csv --model m --actions plain,coupon")
    assert printed(result)["snips_value"] is None
    assert "the log cannot tell" in result.stderr

    write("log.csv", sorted(rows, key=lambda row: row[-1]), "action,probability,reward")
    notes = run("train log.csv --task bandit --actions plain,coupon -o m").stderr
    assert "sorted by reward" in notes


@pytest.mark.parametrize(
    ("one", "other", "is_noted"),
    [
        ("bar", "Bar", True),
        ("caf\u00e9", "cafe\u0301", True),
        ("lost card", "lost_card", True),
        ("1", "1.0", True),
        ("ＡＢ", "AB", True),
        ("maybe", "maybe.", True),
        ("1", "-1", False),
        ("A", "A-", False),
        ("1-2", "12", False),
        ("か", "が", False),
    ],
)
def test_two_spellings_of_a_label_are_noted(run, one, other, is_noted):
    write("rows.csv", [f"x,{one}", f"y,{other}"])
    notes = run("train rows.csv --task multiclass -o m").stderr
    assert ("differ only in how they are written" in notes) == is_noted


def test_import_shuffles_a_sorted_file_and_still_teaches_each_row_once(run, sqlite_service):
    name, rows = sqlite_service.create(task="multiclass"), reviews(1000, classes=5)
    command = f"import sorted.csv --model {name} --url {sqlite_service.url} --batch-size 20"
    write("sorted.csv", [*rows[:-1], "refused," + "x" * 300])
    assert "line 1001" in run(command, status=1).stderr
    done = sqlite_service.stats(name)["learned"]
    write("sorted.csv", [*rows, "appended,0"])
    assert printed(run(command))["learned"] == 1001 - done < 1001
    stats = sqlite_service.stats(name)
    assert (stats["learned"], stats["trivial_answer"]) == (1001, "the commonest label")

import pytest

from regretless.files.rows import FileError


@pytest.mark.parametrize(
    ("text", "features"),
    [
        ("| a b:2 c:-.5", {"a": 1, "b": 2, "c": -0.5}),
        ("| a:+1. b:007 c:1E-2 d:0 e:-0.250", {"a": 1, "b": 7, "c": 0.01, "d": 0, "e": -0.25}),
        ("|u a\tb |v c | d", {"u": {"a": 1, "b": 1}, "v": {"c": 1}, "d": 1}),
        ("|u a|v b:2|w", {"u": {"a": 1}, "v": {"b": 2}, "w": {}}),
        ("|u:2 a b:1.5 c:x |v d", {"u": {"a": 2, "b": 3, "c": "x"}, "v": {"d": 1}}),
        ("|:-0.5 a:4e1", {"a": -20}),
        ("|v :1.5 :2", {"v": {"0": 1.5, "1": 2}}),
        ("| city:nancy k:info url:http://a", {"city": "nancy", "k": "info", "url": "http://a"}),
        ('| say"\\ q:"é\\', {'say"\\': 1, "q": '"é\\'}),
        ("|", {}),
        ("| a b a a:.5 |u a", {"a": 2.5, "b": 1, "u": {"a": 1}}),
        ("|u a a b |v a |u a c | d | d", {"u": {"a": 3, "b": 1, "c": 1}, "v": {"a": 1}, "d": 2}),
        ("| k:a k:b k:2 k:c k", {"k": ["a", "b", "c"], "k:": 3}),
        ("| u |u a | u", {"u": 2, "u:": {"a": 1}}),
    ],
)
def test_features(read, text, features):
    assert read(f"1 {text}") == [{"label": "1", "features": features}]


@pytest.mark.parametrize(
    ("task", "head", "fields"),
    [
        ("regression", "-.5 ", {"label": -0.5}),
        ("regression", "1 2 'tag ", {"label": 1, "weight": 2}),
        ("regression", "1 2 0 tag", {"label": 1, "weight": 2}),
        ("regression", "row7\t3 ", {"label": 3}),
        ("regression", "1", {}),
        ("regression", " ", {}),
        ("binary", "-1 ", {"label": False}),
        ("binary", "1 ", {"label": True}),
        ("multiclass", "noun 0.5 ", {"label": "noun", "weight": 0.5}),
        ("multilabel", "0,3,7 ", {"labels": ["0", "3", "7"]}),
        ("cost_sensitive", "a:1 b:0.5 ", {"costs": {"a": 1, "b": 0.5}}),
        ("cost_sensitive", "a:1 b ", {"costs": {"a": 1}, "candidates": ["a", "b"]}),
        ("cost_sensitive", "a: b: ", {"candidates": ["a", "b"]}),
        (
            "bandit",
            "1 3:2:.25 ",
            {"actions": ["1", "3"], "action": "3", "probability": 0.25, "reward": -2},
        ),
    ],
)
def test_labels(read, task, head, fields):
    assert read(f"{head}| x\n", task) == [{**fields, "features": {"x": 1}}]


def test_a_bandit_line_needs_its_actions(read):
    with pytest.raises(FileError, match="--actions"):
        read("2:-1:0.5 | x\n", "bandit")
    (row,) = read("2:-1:0.5 | x\n", "bandit", actions=["1", "2"])
    assert (row["actions"], row["action"], row["reward"]) == (["1", "2"], "2", 1)


def test_actions_on_lines_of_their_own(read):
    rows = read("shared |u s\n| a\n7:-1:0.5 | b\n\n\n| c\n| d", "bandit")
    assert read.lines == [1, 6]
    assert rows[0] == {
        "features": {"u": {"s": 1}},
        "actions": [{"id": "0", "features": {"a": 1}}, {"id": "1", "features": {"b": 1}}],
        "action": "1",
        "probability": 0.5,
        "reward": 1,
    }
    assert set(rows[1]) == {"features", "actions"}


def test_costs_on_lines_of_their_own(read):
    rows = read("1:1 | a\n3:0 | b\n\n1:2 | c\n2:1 | d\n", "cost_sensitive")
    assert [row["costs"] for row in rows] == [{"1": 1, "3": 0}, {"1": 2, "2": 1}]
    assert rows[0]["actions"][1] == {"id": "3", "features": {"b": 1}}
    assert len(read("1:1 | a\n3:0 | b\n", "cost_sensitive", multiline=False)) == 2


def test_known_costs_list_the_actions(read):
    rows = read("1:0.2:0.8 2:0.9 3:0.5 | a\n1:0.7:0 2:0.1:0.5 | b\n", "bandit")
    assert [(row["actions"], row["action"], row["probability"], row["reward"]) for row in rows] == [
        (["1", "2", "3"], "1", 0.8, -0.2),
        (["1", "2"], "2", 0.5, -0.1),
    ]
    assert "only the cost of the action taken" in read.notes
    (row,) = read("0:0.9 | a\n0:0.2:0.8 | b\n", "bandit")
    assert (len(row["actions"]), row["action"], row["reward"]) == (2, "1", -0.2)


@pytest.mark.parametrize("text", ["2 1:1:0.5 | a", "1 1:1:0.5 | a\n1 2:0:0.5 | b"])
def test_the_action_before_an_eval_label_is_left_out(read, text):
    row, *_ = read(text, "bandit", actions=["1", "2", "3"])
    assert (row["actions"], row["action"], row["reward"]) == (["1", "2", "3"], "1", -1)
    assert "--eval" in read.notes
    with pytest.raises(FileError, match="--actions"):
        read(text, "bandit")


def test_a_list_of_actions_in_any_order_is_no_eval_label(read):
    rows = read("2 1:1:0.5 | a\n2:0:0.5 1 | b", "bandit")
    assert ([row["actions"] for row in rows], read.notes) == ([["2", "1"]] * 2, "")


def test_each_slot_of_a_ccb_example_is_a_row(read):
    text = "ccb shared |u s\n" + "ccb action | a\n" * 3
    text += "ccb slot 2:-1:0.6,0:0.4 0,2 | top\nccb slot 1:0:0.5 |\nccb slot |\n"
    first, second = read(text, "bandit")
    assert first["slots"] == [
        {"id": "0", "features": {"top": 1}, "exclude": ["1"]},
        {"id": "1", "features": {}},
        {"id": "2", "features": {}},
    ]
    fields = ("slot", "earlier", "action", "probability", "reward")
    assert [first[name] for name in fields] == ["0", [], "2", 0.6, 1]
    assert [second[name] for name in fields] == ["1", ["2"], "1", 0.5, 0]
    assert len(read(text, "bandit", without_labels=True)) == 1


def test_a_token_may_have_several_features(read):
    (row,) = read("1 |w the |s he len:3\n", "sequence")
    assert row["tokens"] == [{"w": {"the": 1}, "s": {"he": 1, "len": 3}}]


def test_sequences(read):
    assert read("1 | the\n3 |w man\n\n| ran\n", "sequence") == [
        {"tokens": ["the", "man"], "labels": ["1", "3"]},
        {"tokens": ["ran"]},
    ]


@pytest.mark.parametrize(
    ("task", "text", "cause"),
    [
        ("regression", "1 | a\n1 | a:1x", "'a:1x'"),
        ("regression", "1 | a\n1 | a:NaN", "finite"),
        ("regression", "1 | a\n1 | a:-inf", "finite"),
        ("regression", "1 | a\n1 | a: 3", "'a:'"),
        ("regression", "1 | a\n1 |n:x a", "'|n:x'"),
        ("regression", "1 | a\n1 a b", "no '|'"),
        ("regression", "1 | a\nx | a", "not a number"),
        ("regression", "1 | a\n1 1 0.5 | a", "initial prediction"),
        ("binary", "1 | a\n2 | a", "binary label"),
        ("multiclass", "1 | a\n1:0 2:1 | a", "task"),
        ("bandit", "shared | a\nccb action | a", "ccb"),
        ("bandit", "0:1:.5 | a\nshared | a", "blank line"),
        ("cost_sensitive", "shared | a\nlabel:1 | a", "label definitions"),
        ("sequence", "1 | a\n1 2 | a", "one label"),
        ("bandit", "1:0:.5 2 | a\n1:0:.5 2:1:.5 | a", "one action:cost:probability"),
        ("bandit", "ccb action | a\nccb shared | a", "expected `ccb shared`"),
        ("bandit", "shared | a\nslates action 0 | a", "one cost for all slots"),
    ],
)
def test_faults_name_their_line_and_cause(read, task, text, cause):
    with pytest.raises(FileError) as caught:
        read(text, task, format="vw")
    assert caught.value.line == 2
    assert cause in str(caught.value)


def test_bad_rows_can_be_skipped_and_are_counted(read):
    rows = read("1 | a\n\n2 | a:1x\n3 | a\n", skip_bad_rows=True)
    assert [row["label"] for row in rows] == ["1", "3"]
    assert (read.lines, read.report.bad_rows) == ([1, 4], 1)
    assert "line 3" in read.notes

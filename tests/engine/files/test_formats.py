"""libsvm, JSON Lines, DSJSON and CoNLL."""

import json
import pickle

import pytest

from regretless.files.rows import FileError


def test_extreme_classification(read):
    assert read("3 9 5\n0,4 1:1 8:.5\n 2:1\n3\n", "multilabel") == [
        {"labels": ["0", "4"], "features": {"1": 1, "8": 0.5}},
        {"labels": [], "features": {"2": 1}},
        {"labels": ["3"], "features": {}},
    ]
    assert (read.lines, read.notes) == ([2, 3, 4], "")


def test_a_file_shorter_than_it_announces_is_noted(read):
    read("3 9 5\n0 1:1\n", "multilabel")
    assert "announces 3 rows, but there are 1" in read.notes


def test_libsvm(read):
    assert read("# made by hand\n+1 1:2 # first\n-1 3:1e-1\n", "binary") == [
        {"label": True, "features": {"1": 2}},
        {"label": False, "features": {"3": 0.1}},
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [("1 qid:3 1:1", "qid"), ("1 1:x", "'1:x'"), ("1 1:1 7", "'7'"), ("1 2 3:1", "not a label")],
)
def test_libsvm_faults(read, line, cause):
    with pytest.raises(FileError, match=f"line 2: .*{cause}"):
        read(f"1 1:1\n{line}\n")


def test_json_lines(read):
    rows = read('{"label": "a"}\n\n {"model": "m", "label": "b"} \n')
    assert (rows, read.lines) == ([{"label": "a"}, {"label": "b"}], [1, 3])
    assert "`model` is ignored" in read.notes
    with pytest.raises(FileError, match="line 2: not a JSON object"):
        read('{"label": "a"}\n{"label": \n')
    with pytest.raises(FileError, match="one object on each line"):
        read('[\n{"label": "a"}\n]')


EVENT = {
    "_label_cost": -2,
    "_label_probability": 0.25,
    "_labelIndex": 1,
    "EventId": "e",
    "a": [2, 1],
    "c": {
        "user": {"age": 3, "_raw": "x"},
        "_multi": [{"_tag": "tea", "j": [{"hot": True}]}, {"_tag": "juice", "_text": "a b"}],
    },
}


def test_dsjson(read):
    events = [EVENT | {"pdrop": 0.75}, EVENT | {"_skipLearn": True}]
    learned, skipped = read("\n".join(map(json.dumps, events)), "bandit")
    assert skipped == {
        "features": {"user": {"age": 3}},
        "actions": [
            {"id": "tea", "features": {"j": [{"hot": True}]}},
            {"id": "juice", "features": {"_text": "a b"}},
        ],
        "event_id": "e",
    }
    assert learned == skipped | {"action": "juice", "probability": 0.25, "reward": 2, "weight": 4}


def test_what_is_no_decision_is_skipped_and_counted(read):
    others = ['{"RewardValue": 1.0, "EventId": "e"}', "[CHECKPOINT INFO LINE]"] * 20
    others += [json.dumps(EVENT | {"c": context}) for context in ({"_multi": []}, {"user": 1})]
    (row,) = read("\n".join([*others, json.dumps(EVENT)]), "bandit")
    assert (row["reward"], read.lines, read.report.skipped_lines) == (2, [43], 42)
    with pytest.raises(FileError, match="line 2: not a JSON object"):
        read(f"{json.dumps(EVENT)}\n{json.dumps(EVENT)[:-9]}", "bandit")


def test_each_slot_of_an_event_is_a_row(read):
    context = EVENT["c"] | {"_slots": [{"_id": "top", "size": 2}, {"_inc": [0]}]}
    outcomes = [
        {"_label_cost": -1, "_a": [1, 0], "_p": [0.75, 0.25]},
        {"_label_cost": 0, "_a": [0], "_p": [1]},
    ]
    rows = read(json.dumps({"EventId": "e", "c": context, "_outcomes": outcomes}), "bandit")
    fields = ("event_id", "slot", "earlier", "action", "probability", "reward")
    assert [[row[name] for name in fields] for row in rows] == [
        ["e/0", "0", [], "juice", 0.75, 1],
        ["e/1", "1", ["juice"], "tea", 1, 0],
    ]
    assert [slot.get("exclude") for slot in rows[0]["slots"]] == [None, ["juice"]]


def test_fasttext(read):
    text = "__label__a __label__b Tea, or coffee?\nwater __label__c\n"
    assert read(text, "multilabel") == [
        {"labels": ["a", "b"], "features": {"text": "Tea, or coffee?"}},
        {"labels": ["c"], "features": {"text": "water"}},
    ]
    with pytest.raises(FileError, match=r"line 1: .* multilabel"):
        read(text)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ('{"_label": 1, "user": {"age": 3}}', "Vowpal Wabbit's --json"),
        ('{"user": "a", "_multi": [{"x": 1, "_label": "0:1:0.5"}]}', "Vowpal Wabbit's --json"),
        ("% iris\n@RELATION iris\n@ATTRIBUTE a {x,y}\n@DATA\nx,1\n", "ARFF"),
        ("%%MatrixMarket matrix coordinate real\n1 1 1\n", "Matrix Market"),
        ("1 0:3:1 1:7:0.5\n", "libffm"),
        (" 0.7  0.5 2.6\n 0.1  0.2 1.1\n", "spaces between its columns"),
        (b"ARROW1\0\0\xff", "Feather"),
        (b"\x28\xb5\x2f\xfd\0", "zstd -dc"),
        (pickle.dumps([1]), "pickle"),
    ],
)
def test_another_tool_s_format_is_named(read, content, name):
    with pytest.raises(FileError, match=name):
        read(content)


@pytest.mark.parametrize(
    "text",
    [
        "x,label\n1,2.0\n1,1\n",
        "2 | x\n1 | x\n",
        "2 1:1\n1 1:1\n",
        "__label__2 x\n__label__1 x\n",
        '{"features": {}, "label": 2}\n{"features": {}, "label": "1"}\n',
    ],
)
def test_the_true_label_can_be_named_in_every_format(read, text):
    with pytest.raises(FileError, match="--positive"):
        read(text, "binary")
    assert [row["label"] for row in read(text, "binary", positive="2")] == [True, False]
    assert not read.notes


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"_labelIndex": 2}, "not one of the 2"),
        ({"pdrop": 1}, "pdrop"),
        ({"_outcomes": []}, "slots"),
        ({"_label_cost": "1"}, "_label_cost"),
    ],
)
def test_dsjson_faults(read, change, cause):
    with pytest.raises(FileError, match=cause):
        read(json.dumps(EVENT | change), "bandit")


def test_conll_with_hash_and_quote_as_tokens(read):
    assert read('#\tSYM\n"\tPUNCT\n\t\nNew York\tPROPN\n', "sequence", name="a.tsv") == [
        {"tokens": ["#", '"'], "labels": ["SYM", "PUNCT"]},
        {"tokens": ["New York"], "labels": ["PROPN"]},
    ]
    assert read.lines == [1, 4]


def test_conll_2003(read):
    text = "-DOCSTART- -X- -X- O\n\nOslo NNP B-NP B-LOC\nwon VBD B-VP O\n"
    assert read(text, "sequence") == [{"tokens": ["Oslo", "won"], "labels": ["B-LOC", "O"]}]
    assert read(text, "sequence", columns={"label": "2"})[0]["labels"] == ["NNP", "VBD"]
    with pytest.raises(FileError, match="line 5: 2 columns"):
        read(text + "it O\n", "sequence")


def test_conllu(read):
    words = [("1-2", "don't", "_"), ("1", "do", "AUX"), ("2", "n't", "PART"), ("2.1", "go", "X")]
    lines = ["\t".join([number, form, "_", tag, *"______"]) for number, form, tag in words]
    assert read("\n".join(["# text = don't", *lines]), "sequence") == [
        {"tokens": ["do", "n't"], "labels": ["AUX", "PART"]}
    ]


@pytest.mark.parametrize(
    "text", ["# sent_id=2\nOslo LOC\nwon O\n", "Word\tTag\nOslo\tLOC\nwon\tO\n"]
)
def test_a_comment_or_a_header_that_fits_the_columns_is_no_token(read, text):
    assert read(text, "sequence") == [{"tokens": ["Oslo", "won"], "labels": ["LOC", "O"]}]


def test_numbered_tokens_need_no_tags(read):
    assert read("1\tOslo\n2\twon\n", "sequence") == [{"tokens": ["Oslo", "won"]}]
    assert read("1\tNUM\n", "sequence") == [{"tokens": ["1"], "labels": ["NUM"]}]


def test_tokens_alone_have_no_labels(read):
    assert read("a\nb\n", "sequence") == [{"tokens": ["a", "b"]}]


@pytest.mark.parametrize(
    ("text", "features"),
    [
        ("label,when\na,2020-01-01 12:30\n", {"when": "2020-01-01 12:30"}),
        ("label,x\na,p | q\na,p | q\na,p | q\n", {"x": "p | q"}),
        ("label|x\na|1\n", {"x": 1}),
        ("a |x y\n", {"x": {"y": 1}}),
        ("a 1:2\n", {"1": 2}),
    ],
)
def test_detection_needs_no_suffix(read, text, features):
    assert read(text)[0] == {"label": "a", "features": features}


def test_an_unknown_format_is_refused(read):
    with pytest.raises(FileError, match="--format"):
        read("just some words\n")

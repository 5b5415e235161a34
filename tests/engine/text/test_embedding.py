"""Texts are read by meaning, with a real sentence model."""

import shutil
import sys

import numpy as np
import pytest

from regretless import ExampleError, Model, SpecError
from regretless.embedding import encoder
from regretless.embedding.bodies import MOST_CHARACTERS
from regretless.embedding.model_files import DEFAULT_MODEL, find_files
from tests.support.tickets import DESCRIPTIONS, EMBED, TAUGHT, UNSEEN

SPEC = {"task": "multiclass", "features": EMBED}


def answers(model):
    return [(text, model.predict({"text": text})["labels"][0]["id"]) for text, _ in UNSEEN]


def cosine(*texts):
    embed = encoder.load_encoder(DEFAULT_MODEL).embed
    first, second = (np.frombuffer(embed(text), np.int8).astype(float) for text in texts)
    return first @ second / np.linalg.norm(first) / np.linalg.norm(second)


@pytest.fixture
def folder(tmp_path):
    for file in find_files(DEFAULT_MODEL):
        shutil.copy(file, tmp_path)
    return tmp_path


@pytest.mark.parametrize("task", ["multiclass", "multilabel"])
def test_one_example_of_each_label_is_enough(task):
    model = Model(SPEC | {"task": task})
    for text, label in TAUGHT:
        model.learn(
            {"text": text}, **{"label": label} if task == "multiclass" else {"labels": [label]}
        )
    assert answers(model) == UNSEEN


def test_described_labels_need_no_example_and_are_saved(tmp_path):
    model = Model(SPEC)
    model.describe_labels(DESCRIPTIONS)
    model.save(tmp_path / "model")
    assert answers(Model.load(tmp_path / "model")) == UNSEEN
    assert model.version == 0


def test_a_bandit_starts_from_its_actions_descriptions():
    model = Model({"task": "bandit", "features": EMBED})
    actions = [{"id": label, "features": {"text": text}} for label, text in DESCRIPTIONS.items()]
    for text, label in UNSEEN:
        ranking = model.predict({"text": text}, actions=actions)["ranking"]
        assert max(ranking, key=lambda each: each["score"])["id"] == label


def test_the_end_of_a_long_text_counts():
    start = "Hello, and thank you for reading this note. " * 60
    card, login = (f"{start}{DESCRIPTIONS[label]}. " for label in ("card_lost", "sign_in"))
    assert cosine(card, "stolen card") > cosine(login, "stolen card") + 0.02


def test_too_much_text_is_refused_and_changes_nothing():
    model = Model(SPEC)
    with pytest.raises(ExampleError, match=str(MOST_CHARACTERS)):
        model.learn({"text": "x" * (MOST_CHARACTERS + 1)}, label="a")
    assert model.version == 0


def test_a_folder_stands_in_for_the_hub_if_its_files_are_the_same(folder):
    (model := Model(SPEC)).save(folder / "model")
    assert Model.load(folder / "model", embedding_model=folder).spec["features"] == (
        model.spec["features"] | {"embedding_model": str(folder)}
    )
    other = shutil.copytree(folder, folder / "other")
    (other / "tokenizer.json").write_text((folder / "tokenizer.json").read_text() + " ")
    with pytest.raises(SpecError, match=r"digest .* a folder"):
        Model.load(folder / "model", embedding_model=other)


def test_a_model_that_cannot_be_had_names_the_remedy(folder, monkeypatch):
    (folder / "model_quantized.onnx").write_bytes(b"no network")
    with pytest.raises(SpecError, match=r"cannot be fetched or opened .* a folder"):
        Model(SPEC | {"features": EMBED | {"embedding_model": str(folder)}})
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(SpecError, match=r"pip install 'regretless\[text\]'"):
        Model(SPEC | {"features": EMBED | {"embedding_model": str(folder)}})


@pytest.mark.parametrize(
    ("spec", "cause"),
    [({"task": "multiclass"}, "features.embed"), (SPEC | {"task": "bandit"}, "among its features")],
)
def test_descriptions_that_would_say_nothing_are_refused(spec, cause):
    with pytest.raises(ExampleError, match=cause):
        Model(spec).describe_labels(DESCRIPTIONS)

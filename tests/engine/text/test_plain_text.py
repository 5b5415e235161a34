"""Text needs no setting, whatever its script or length."""

import random

import pytest

from regretless import Model

WORDS = [f"w{rank}" for rank in range(3000)]
ZIPF = [1 / rank for rank in range(1, 3001)]


@pytest.mark.parametrize("first", [0x4E00, 0x3041, 0x0E01], ids=["Chinese", "kana", "Thai"])
@pytest.mark.parametrize(("hashing", "learns"), [(2, True), (1, False)])
def test_sentences_without_spaces_have_words(first, hashing, learns):
    world, model = random.Random(0), Model({"task": "multiclass", "features": {"hashing": hashing}})
    for _ in range(400):
        label = world.randrange(4)
        own = [world.randrange(24) for _ in range(8)] + [24 + 5 * label + world.randrange(5)] * 2
        model.learn({"text": "".join(chr(first + each) for each in own)}, label=label)
    assert (model.stats()["recent_loss"] < 0.3) == learns


@pytest.mark.parametrize("spec", [{}, {"reduction": "plt"}, {"features": {"text": ["text"]}}])
def test_a_long_text_is_no_harder_than_a_short_one(spec):
    world, model, right = random.Random(0), Model({"task": "multilabel", **spec}), []
    for _ in range(300):
        tag = world.randrange(10)
        words = world.choices(WORDS, ZIPF, k=1800)
        words += [f"t{tag}w{world.randrange(20)}" for _ in range(200)]
        world.shuffle(words)
        labels = model.learn({"text": " ".join(words)}, labels=[tag])["labels"]
        right.append(bool(labels) and labels[0]["id"] == str(tag))
    assert sum(right[-100:]) >= 92

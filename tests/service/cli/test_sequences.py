"""A sequence model from a CoNLL file, through a model file, to HTTP."""

import json
from pathlib import Path

SENTENCES = "we\tO\nsaw\tO\nNew\tB-LOC\nYork\tI-LOC\n\nAda\tB-PER\nsaw\tO\nus\tO\n\n"
TOKENS, LABELS = ["Ada", "saw", "New", "York"], ["B-PER", "O", "B-LOC", "I-LOC"]


def test_a_tagger_is_trained_from_a_file_and_goes_on_learning_over_http(run, url, sqlite_service):
    Path("names.conll").write_text(SENTENCES * 20)
    run("train names.conll --task sequence -o names.model")
    assert json.loads(run("test names.conll --model names.model").stdout)["span_f1"] == 1

    run(f"upload names names.model --url {url}")
    post = sqlite_service.post
    assert post("/predict", model="names", tokens=TOKENS)["labels"] == LABELS
    taught = post("/learn", model="names", tokens=TOKENS, labels=LABELS)
    assert taught["prediction"]["labels"] == LABELS
    items = [{"tokens": TOKENS}, {"tokens": []}, {"tokens": [{"word": "we"}, "saw"]}]
    answers = post("/predict/batch", model="names", items=items)["items"]
    assert [answer["labels"] for answer in answers] == [LABELS, [], ["O", "O"]]
    assert sqlite_service.stats("names")["progressive_span_f1"] > 0.8

    short = {"model": "names", "tokens": TOKENS, "labels": ["O"]}
    refusal = sqlite_service.http.post("/learn", json=short)
    assert (refusal.status_code, refusal.json()["errors"][0]["pointer"]) == (422, "/labels")

"""One pass over parsed data on one core, beside VW on its cache file, on one core and on two."""

import itertools
import json
import os
import random
import tempfile
import time
from argparse import Namespace
from pathlib import Path

import msgspec
import numpy as np
import vowpalwabbit

from bench.speed.baseline import FLAGS, Predict, lines_of
from bench.speed.turns import in_turns, ratio, spread, table
from bench.standard_request import click_rate, standard_requests
from regretless.assembly.pipeline import Pipeline
from regretless.inputs.requests import PredictRequest

EXAMPLES, FEATURES = 50_000, 50


def classes(count: int) -> tuple[list[dict], list[str]]:
    """Gaussian classes that overlap, as examples of ours and as VW's text."""
    generator = np.random.default_rng(count)
    labels = generator.integers(count, size=EXAMPLES)
    centres = generator.normal(0, 0.5, (count, FEATURES))
    rows = (centres[labels] + generator.normal(size=(EXAMPLES, FEATURES))).round(3).tolist()
    pairs = list(zip(rows, labels.tolist()))
    ours = [{"features": {"x": row}, "label": label} for row, label in pairs]
    return ours, [
        f"{label + 1} | " + " ".join(f"{at}:{value}" for at, value in enumerate(row))
        for row, label in pairs
    ]


def logged(count: int) -> tuple[list[dict], list[str]]:
    """Standard requests, with actions that were chosen at random."""
    generator, ours, theirs = random.Random(0), [], []
    for request in itertools.islice(standard_requests(), count):
        position = generator.randrange(len(request["actions"]))
        action = request["actions"][position]["id"]
        reward = int(generator.random() < click_rate(request, action))
        ours.append(request | {"action": action, "probability": 0.1, "reward": reward})
        lines = lines_of(Predict(**request))
        lines[position + 1] = f"0:{-reward}:0.1 {lines[position + 1]}"
        theirs.append("\n".join(lines) + "\n")
    return ours, theirs


def missed_clicks(choose) -> float:
    """The share of fresh standard requests on which a greedy choice would get no click."""
    requests = list(itertools.islice(standard_requests(seed=7), 2000))
    return 1 - float(np.mean([click_rate(request, choose(request)) for request in requests]))


def compare(work: str, spec: dict, flags: str, data: tuple, repeats: int) -> list[str]:
    examples, text = data
    is_bandit, trained = spec["task"] == "bandit", {}
    batch = Pipeline(spec).parse([json.dumps(example).encode() for example in examples])

    def ours() -> float:
        pipeline = trained["ours"] = Pipeline(spec)
        start = time.perf_counter()
        # VW predicts every action before it learns, so here we do too.
        pipeline._task.run(batch, True, is_bandit)
        return len(examples) / (time.perf_counter() - start)

    def theirs() -> float:
        start = time.perf_counter()
        workspace = vowpalwabbit.Workspace(f"{flags} --quiet -d {file} --cache_file {file}.cache")
        workspace.run_parser()
        trained["theirs"] = workspace
        return len(examples) / (time.perf_counter() - start)

    def theirs_on_one_core() -> float:
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {min(cores)})  # VW's reading thread inherits this.
        try:
            return theirs()
        finally:
            os.sched_setaffinity(0, cores)

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "examples.vw")
        file.write_text("\n".join(text) + "\n")
        theirs()
        trained["theirs"].finish()
        got = in_turns({"ours": ours, "one": theirs_on_one_core, "two": theirs}, repeats)

    pipeline, workspace = trained["ours"], trained["theirs"]
    if is_bandit:

        def our_choice(request: dict) -> str:
            body = json.dumps(request).encode()
            asked = pipeline.parse([body], [msgspec.json.decode(body, type=PredictRequest)])
            return max(pipeline.predict(asked)[0]["ranking"], key=lambda each: each["score"])["id"]

        def their_choice(request: dict) -> str:
            return request["actions"][np.argmax(workspace.predict(lines_of(Predict(**request))))][
                "id"
            ]

        losses = missed_clicks(our_choice), missed_clicks(their_choice)
    else:
        loss = workspace.get_sum_loss() / workspace.get_weighted_examples()
        losses = pipeline.stats()["progressive_loss"], loss
    rates = [spread(got["ours"])]
    for cores in ("one", "two"):
        rates += [spread(got[cores]), ratio(got["ours"], got[cores])]
    return [work, *rates, "{:.3f}, {:.3f}".format(*losses)]


def report(arguments: Namespace) -> None:
    repeats = 2 * arguments.repeats - 1
    # VW's rate of 0.5 for its targets of ±1 is this one for our targets of 0 and 1.
    learner = {"name": "linear", "rate": 0.25}
    against_all = {"task": "multiclass", "reduction": "oaa", "learner": learner}
    bandit = {"task": "bandit", "learner": "linear"}
    table(
        [
            "Examples a second",
            "Ours",
            "VW, one core",
            "Ratio",
            "VW, two",
            "Ratio",
            "Loss: ours, VW",
        ],
        *(
            compare(f"One-against-all, {k} classes", against_all, f"--oaa {k}", classes(k), repeats)
            for k in (26, 100)
        ),
        compare("`linear` bandit, standard request", bandit, FLAGS, logged(20_000), repeats),
    )

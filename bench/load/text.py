"""What a short text costs a server beside its embedding, and what it costs the other models.

    python -m bench.load.text [--repeats 3]

Every text is new, so none is cached. The classifier has 77 labels.
"""

import argparse
import itertools
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

from bench.speed.paced import paced
from bench.speed.turns import in_turns, ratio, spread, table
from bench.standard_request import standard_requests
from harness.servers import Server
from regretless.embedding.encoder import load_encoder
from regretless.embedding.model_files import DEFAULT_MODEL

WORDS = "my card was lost why has the payment not arrived can I get a refund for this fee".split()  # noqa: SIM905
COUNT, RATE, CLIENTS = 500, 200, 10

world = random.Random(0)


def new_text() -> str:
    return " ".join(world.choices(WORDS, k=13))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--repeats", type=int, default=3)
    repeats, encoder = parser.parse_args().repeats, load_encoder(DEFAULT_MODEL)
    requests = list(itertools.islice(standard_requests(), 500))
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, f"sqlite:///{folder}/db") as server,
    ):
        name = server.create("multiclass", features={"embed": ["text"]})
        items = [{"features": {"text": new_text()}, "label": n % 77} for n in range(770)]
        server.post("/learn/batch", model=name, items=items)

        def ask() -> None:
            server.post("/predict", model=name, features={"text": new_text()})

        def milliseconds(process: psutil.Process, work, clients: int = 1) -> float:
            before = sum(process.cpu_times()[:2])
            with ThreadPoolExecutor(clients) as pool:
                for each in [
                    pool.submit(lambda: [work() for _ in range(COUNT // clients)])
                    for _ in range(clients)
                ]:
                    each.result()
            return 1000 * (sum(process.cpu_times()[:2]) - before) / COUNT

        def tail(is_busy: bool) -> float:
            ends = time.monotonic() + 5

            def keep_asking() -> None:
                while time.monotonic() < ends:
                    ask() if is_busy else time.sleep(0.1)

            with paced(server.port, "/predict", requests, RATE, 8) as timings:
                keep_asking()
            return 1000 * float(np.percentile([each.latency for each in timings], 99))

        runs = {
            "served": lambda: milliseconds(psutil.Process(server.process.pid), ask),
            "crowd": lambda: milliseconds(psutil.Process(server.process.pid), ask, CLIENTS),
            "bare": lambda: milliseconds(psutil.Process(), lambda: encoder.embed(new_text())),
            "beside": lambda: tail(True),
            "alone": lambda: tail(False),
        }
        got = in_turns(runs, repeats)
    rows = {
        "CPU ms: a prediction, and its embedding alone": ("served", "bare"),
        f"The same, with {CLIENTS} clients": ("crowd", "bare"),
        "Another model's p99 in ms: beside texts, and alone": ("beside", "alone"),
    }
    table(
        ["", "", "", "Ratio"],
        *(
            [work, spread(got[one], ".2f"), spread(got[other], ".2f"), ratio(got[one], got[other])]
            for work, (one, other) in rows.items()
        ),
    )


if __name__ == "__main__":
    main()

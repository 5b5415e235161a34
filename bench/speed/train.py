"""`regretless train` beside Vowpal Wabbit on one VW text file, from start to finish.

    python -m bench.speed.train [--rows 1000000] [--repeats 3]

The rows are synthetic: 14 words from a vocabulary of 10,000 and 16 numbers. Each run is a new
process that reads the text, makes one pass and writes a model. VW runs through its Python package,
with the same loss and no cache file. Our compile cache is warm.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

OURS = "from regretless_service.cli import main; main()"
PEER = "import sys, vowpalwabbit; vowpalwabbit.Workspace(arg_list=sys.argv[1:]).finish()"
PROBLEMS = {
    "binary": (2, ["--loss_function", "logistic", "--binary"]),
    "multiclass": (26, ["--oaa", "26", "--loss_function", "logistic"]),
}
DISTINCT_ROWS = 50_000


def write_rows(path: Path, rows: int, classes: int) -> None:
    generator = np.random.default_rng(0)
    count = min(rows, DISTINCT_ROWS)
    labels = generator.integers(classes, size=(count, 1))
    hints = np.where(
        generator.random((count, 14)) < 0.3, labels, generator.integers(classes, size=(count, 14))
    )
    words = generator.integers(10_000 // classes, size=(count, 14)) * classes + hints
    numbers = (
        generator.normal(size=(count, 16)) + generator.normal(0, 0.3, (classes, 16))[labels[:, 0]]
    )
    lines = [
        f"{2 * label - 1 if classes == 2 else label + 1} |w "
        + " ".join(f"w{word}" for word in row_words)
        + " |n "
        + " ".join(f"x{at}:{value:.4f}" for at, value in enumerate(row_numbers))
        + "\n"
        for (label,), row_words, row_numbers in zip(
            labels.tolist(), words.tolist(), numbers.tolist()
        )
    ]
    with path.open("w") as file:
        for start in range(0, rows, count):
            file.writelines(lines[: rows - start])


def timed(program: str, *arguments: object) -> tuple[float, subprocess.CompletedProcess[str]]:
    start = time.perf_counter()
    command = [sys.executable, "-c", program, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--task", choices=list(PROBLEMS), default="binary")
    arguments = parser.parse_args()
    classes, flags = PROBLEMS[arguments.task]
    with tempfile.TemporaryDirectory() as folder:
        data, model = Path(folder, "rows.vw"), Path(folder, "model")
        commands = {
            "Regretless": [OURS, "train", data, "--task", arguments.task, "-o", model],
            "VW": [PEER, "-d", data, "-f", model, *flags],
        }
        write_rows(data, 100, classes)
        timed(*commands["Regretless"])
        write_rows(data, arguments.rows, classes)
        seconds: dict[str, list[float]] = {name: [] for name in commands}
        results = {}
        for repeat in range(arguments.repeats):
            for name in sorted(commands, reverse=bool(repeat % 2)):
                elapsed, results[name] = timed(*commands[name])
                seconds[name].append(elapsed)
    report = results["VW"].stdout + results["VW"].stderr
    losses = {
        "Regretless": json.loads(results["Regretless"].stdout)["stats"]["progressive_loss"],
        "VW": float(report.partition("average loss = ")[2].split()[0]),
    }
    print(f"| {arguments.task}, {arguments.rows:,} rows | seconds | range | progressive error |")
    print("|---|---|---|---|")
    for name, runs in seconds.items():
        spread = f"{min(runs):.2f} to {max(runs):.2f}"
        print(f"| {name} | {median(runs):.2f} | {spread} | {losses[name]:.4f} |")


if __name__ == "__main__":
    main()

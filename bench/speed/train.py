"""`regretless train` beside Vowpal Wabbit on one VW text file, from start to finish.

    python -m bench.speed.train [--rows 1000000] [--repeats 3]

The rows are synthetic: 14 words from a vocabulary of 10,000 and 16 numbers. Each run is a new
process that reads the text, makes one pass and writes a model. Ours shuffles. VW runs through its
Python package, with the same loss and no cache file. Our compile cache is warm.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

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


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mebibytes: float
    output: str


def timed(program: str, *arguments: object) -> Run:
    command, start = [sys.executable, "-c", program, *map(str, arguments)], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert process.stdout is not None
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(output)
    seconds = time.perf_counter() - start
    return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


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
        runs: dict[str, list[Run]] = {name: [] for name in commands}
        for repeat in range(arguments.repeats):
            for name in sorted(commands, reverse=bool(repeat % 2)):
                runs[name].append(timed(*commands[name]))
    title = f"{arguments.task}, {arguments.rows:,} rows"
    print(f"| {title} | seconds | range | CPU seconds | peak MiB | progressive error |")
    print("|---|---|---|---|---|---|")
    for name, each in runs.items():
        seconds, cpu, peaks, outputs = zip(*each)
        (loss,) = re.findall(r'(?:"progressive_loss":|average loss =) ([\d.]+)', outputs[-1])
        cells = f"{median(seconds):.2f} | {min(seconds):.2f} to {max(seconds):.2f}"
        print(f"| {name} | {cells} | {median(cpu):.2f} | {max(peaks):.0f} | {float(loss):.4f} |")


if __name__ == "__main__":
    main()

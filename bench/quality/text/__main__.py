"""Intents and prompts, read by meaning.

python -m bench.quality.text --data DIR [classes bandit triage routing] [--sets banking77]
"""

import argparse
from pathlib import Path

from bench.quality.text import intents, routing

SUITES = ("classes", "bandit", "triage", "routing")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("suites", nargs="*", choices=[*SUITES, []], metavar="SUITE")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", default=["banking77", "hwu64"])
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    for suite in options.suites or SUITES:
        if suite == "routing":
            routing.prompts(options.data, range(options.seeds))
        for name in () if suite == "routing" else options.sets:
            getattr(intents, suite)(intents.Intents.read(options.data, name), range(options.seeds))


if __name__ == "__main__":
    main()

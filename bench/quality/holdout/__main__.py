"""A 10% holdout's verdicts, on simulated subjects and on a real mailing.

    python -m bench.quality.holdout [power false traffic mailing stop] [--data DIR]

`gbstats` needs an older numpy, so `--gbstats` names the Python of an environment that has it.
"""

import argparse
import asyncio
import tempfile
from pathlib import Path

from bench.quality.holdout import mailing, stopping, verdicts
from harness.servers import RedisServer

SUITES = ("power", "false", "traffic", "mailing", "stop")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("suites", nargs="*", choices=[*SUITES, []], metavar="SUITE")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--gbstats", type=Path, metavar="PYTHON")
    parser.add_argument("--runs", type=int, default=400)
    options = parser.parse_args()
    suites = options.suites or SUITES
    if "mailing" in suites and not options.data:
        parser.error("`mailing` needs --data")
    if "power" in suites:
        verdicts.power(options.runs)
    if "false" in suites:
        verdicts.false_verdicts(options.runs)
    if "traffic" in suites:
        verdicts.traffic(options.runs // 10)
    if "mailing" in suites:
        mailing.compare(options.data, options.gbstats)
    if "stop" in suites:
        with tempfile.TemporaryDirectory() as folder, RedisServer(folder) as redis:
            asyncio.run(stopping.stops(redis.new_url, range(3)))


if __name__ == "__main__":
    main()

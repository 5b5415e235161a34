"""Late outcomes, budgets and caps.

    python -m bench.quality.outcomes [late slow worth budgets halving cap] [--data DIR]

`budgets` shows the `paretobandit` package beside ours if that is installed.
"""

import argparse
import asyncio
import tempfile
from pathlib import Path

from bench.quality.outcomes import caps, routing, shop
from harness.servers import RedisServer

SUITES = ("late", "slow", "worth", "budgets", "halving", "cap")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("suites", nargs="*", choices=[*SUITES, []], metavar="SUITE")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    suites, seeds = options.suites or SUITES, range(options.seeds)
    if {"budgets", "halving"} & set(suites) and not options.data:
        parser.error("`budgets` and `halving` need --data")
    with tempfile.TemporaryDirectory() as folder, RedisServer(folder) as redis:
        work = {
            "late": lambda: shop.changing_offers(seeds),
            "slow": lambda: shop.slow_buyers(seeds),
            "worth": shop.change_of_worth,
            "budgets": lambda: routing.budgets(options.data, seeds),
            "halving": lambda: routing.halving(options.data, redis.new_url, seeds),
            "cap": lambda: caps.capped(seeds),
        }
        for suite in suites:
            asyncio.run(work[suite]())


if __name__ == "__main__":
    main()

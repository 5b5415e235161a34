"""Run us and the peer in turn, in alternating order, and print medians with their range.

python -m bench.speed [http] [latency] [learner] [engine] [growth] [start] [--repeats 3]

It needs `wrk` and `redis-server`, and a machine that is doing nothing else. All load goes to
servers that it starts on loopback.
"""

import argparse

from bench.speed import engine, growth, http, learner, start

PARTS = {
    "http": http.peak_rates,
    "latency": http.latency,
    "learner": learner.report,
    "engine": engine.report,
    "growth": growth.report,
    "start": start.report,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=4, help="of each run of load")
    parser.add_argument("--earlier", help="`regretless` of another release, to time its start too")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - PARTS.keys():
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
    for part in arguments.parts or PARTS:
        PARTS[part](arguments)
        print(flush=True)


if __name__ == "__main__":
    main()

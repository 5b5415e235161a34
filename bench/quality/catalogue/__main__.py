"""Clicks a page beside the peers, and how soon a new item is found.

    python -m bench.quality.catalogue --data DIR [movielens no-history delicious newcomer]

In each of five rounds, every user gets a page of four items that they have neither liked nor been
shown, and clicks those that are in the later half of their likes.
"""

import argparse
from pathlib import Path

import numpy as np

from bench.quality.catalogue import audiences, newcomer
from bench.quality.catalogue.players import BestSellers, Ease, Neighbours, Ours, clicks_a_page
from bench.tables import header, row

SUITES = ("movielens", "no-history", "delicious", "newcomer")


def compare(name: str, audience: audiences.Audience, seeds: range) -> None:
    def show(player: str, runs: list[list[float]]) -> None:
        rounds = " ".join(f"{each:.3f}" for each in np.mean(runs, axis=0))
        each = " ".join(f"{each:.3f}" for each in np.mean(runs, axis=1))
        print(f"| {player} | {np.mean(runs):.3f} | {rounds} | {each} |", flush=True)

    header(name, "clicks a page", "by round", "by seed")
    show("best sellers", [clicks_a_page(BestSellers(audience), audience, seed) for seed in seeds])
    for kind, called in (Neighbours, "item neighbours"), (Ease, "EASE"):
        for refits in (False, True) if any(audience.known) else ():
            fitted = "refitted each round" if refits else "fitted once"
            show(f"{called}, {fitted}", [clicks_a_page(kind(audience, refits), audience)])
    show("Regretless", [clicks_a_page(Ours(audience, seed), audience, seed) for seed in seeds])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("suites", nargs="*", choices=[*SUITES, []], metavar="SUITE")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    seeds = range(options.seeds)
    for suite in options.suites or SUITES:
        if suite == "newcomer":
            stretches = range(newcomer.STRETCH, newcomer.AFTER + 1, newcomer.STRETCH)
            header("% of suited pages, up to page", *map(str, stretches))
            for shop in newcomer.SHOPS:
                for seed in seeds:
                    name = f"{shop.newcomer:.0%} against {shop.best:.0%}, seed {seed}"
                    row(name, *newcomer.shares_of_suited_pages(seed, shop))
        elif suite == "delicious":
            compare(suite, audiences.delicious(options.data), seeds)
        else:
            audience = audiences.movielens(options.data)
            compare(suite, audience if suite == "movielens" else audience.without_history(), seeds)


if __name__ == "__main__":
    main()

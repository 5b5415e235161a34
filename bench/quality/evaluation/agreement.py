"""Our point estimates beside those of `vw-estimators`, on the Open Bandit Dataset.

Each of its two logs is used to estimate the other's policy, which is taken to choose each item, in
each position, as often as it did there. The reward model is each item's click rate so far.
"""

import csv
import gzip
from pathlib import Path

import numpy as np
from estimators.bandits import ips, snips

from regretless.evaluation.estimators import PolicyValue, Rounds

ITEMS, POSITIONS = 34, 3
CREDIT = "Open Bandit Dataset, campaign `men` (Saito, Aihara, Matsutani and Narita, ZOZO, 2020)"


def read(data: Path, policy: str) -> tuple[np.ndarray, ...]:
    with gzip.open(data / "obd" / policy / "men.csv.gz", "rt") as file:
        names = ("item_id", "position", "click", "propensity_score")
        table = np.array([[float(row[name]) for name in names] for row in csv.DictReader(file)])
    return table[:, 0].astype(int), table[:, 1].astype(int) - 1, table[:, 2], table[:, 3]


def compare(data: Path, logged: str, target: str) -> None:
    items, positions, clicks, chances = read(data, logged)
    own_items, own_positions, own_clicks, _ = read(data, target)
    policy = np.ones((POSITIONS, ITEMS))
    if target != "random":
        policy[:] = 0
        np.add.at(policy, (own_positions, own_items), 1)
    policy /= policy.sum(axis=1, keepdims=True)
    shares = policy[positions, items]

    taken = np.eye(ITEMS)[items]
    earned = taken * clicks[:, None]
    rates = (earned.cumsum(axis=0) - earned + 0.5) / (taken.cumsum(axis=0) - taken + 100)
    expected, fitted = (rates * policy[positions]).sum(axis=1), (rates * taken).sum(axis=1)
    # Only the uniform policy's chances of the items that it did not show are known.
    ceilings = ITEMS * policy.max(axis=1)[positions] if logged == "random" else np.inf + chances
    ours = PolicyValue()
    ours.add(Rounds(clicks, shares / chances, ceilings, 0 * clicks, expected, fitted))

    def theirs(module, rewards: np.ndarray) -> float:
        estimator = module.Estimator()
        for chance, reward, share in zip(chances, rewards, shares):
            estimator.add_example(p_log=chance, r=reward, p_pred=share)
        return estimator.get()

    # It has no doubly robust estimator, but that is the model's mean plus IPS of its errors.
    pairs = {
        "IPS": (ours.ips, theirs(ips, clicks)),
        "self-normalised": (ours.snips, theirs(snips, clicks)),
        "doubly robust": (ours.doubly_robust, expected.mean() + theirs(ips, clicks - fitted)),
    }
    bounds = ours.value()
    for name, (our, their) in pairs.items():
        print(
            f"| {target} from {logged} | {name} | {our:.8f} | {their:.8f} | {abs(our - their):.0e} "
            f"| {bounds['lower']:.4f} to {bounds['upper']:.4f} | {own_clicks.mean():.4f} |"
        )


def print_table(data: Path) -> None:
    print("## Agreement with vw-estimators\n")
    print("| policy | estimator | ours | theirs | difference | our interval | in its own log |")
    print("|" + "---|" * 7)
    compare(data, "random", "bts")
    compare(data, "bts", "random")
    print(f"\nData: {CREDIT}.\n", flush=True)

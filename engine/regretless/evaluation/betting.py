"""A confidence sequence, by betting, for the mean reward of a policy that may keep changing.

Round t has a reward r in [low, high] and an importance weight w, whose ceiling W is known before
the action is drawn. For any control c that is fixed beforehand, x = c + w(r - c) has the policy's
expected reward μ as its mean, and x = (w - 1)(r - c) its lead over the policy that was logged. For
any guess g and stake λ that keep 1 + λ(x - g) positive, the wealth

    Π (1 + λ(x - g)) exp(-λ(μ - g))

is a supermartingale, since 1 + y ≤ exp(y). So is the average wealth of `BETS` stakes, each half the
last. By Ville's inequality that ever reaches 2/α with a chance of at most α/2, which bounds Σμ from
below, at all times at once. The same game on -r bounds it from above.

Each stake takes the control nearest to the mean reward that cannot ruin it, given W. Small stakes
thus get the low variance of a control variate. Where the policy would take an action that had no
chance, W is infinite and c is `low`: what could not be seen counts as the worst that it could be.

The range is [0, 1], widened to every reward so far. The guarantee is exact if it never has to widen
after the first round. If it does, the rounds before are taken to have had the narrower range.

Source: Waudby-Smith, Wu, Ramdas, Karampatziakis and Mineiro, "Anytime-valid off-policy inference
for contextual bandits"; Mineiro, "A lower confidence sequence for the changing mean of non-negative
right heavy-tailed observations with bounded mean".
"""

import math

import numpy as np

from regretless.native import Doubles, cache, compiled

CONFIDENCE = 0.95
BETS = 16

CONTROL_RISK = 0.5
TOTAL_RISK = 0.9
"""The shares of its wealth that a stake may lose in one round: through the control, and in all."""

HEAVIEST = 1e30
"""Stands for an infinite weight."""

STEADY_WEIGHT = 20.0
"""Weights are cut to this in the mean that serves as control, so that no one round upsets it."""

# A game is one array, and is stored: these numbers, then the sums and the products of each side.
ROUNDS, REWARDS, WEIGHTS, WEIGHTED, LOW, HIGH, DOUBLINGS, SIDES = range(8)
SIZE = SIDES + 4 * BETS


def new_game() -> Doubles:
    """A game of no rounds."""
    game = np.zeros(SIZE)
    game[HIGH] = 1.0
    game[SIDES:].reshape(2, 2, BETS)[:, 1] = 1.0
    return game


@compiled
def play(game: Doubles, rewards: Doubles, weights: Doubles, ceilings: Doubles, lead: bool) -> None:
    """Play the rounds in order. How they are split among calls makes no difference.

    A stake's log wealth is λ(sum - Σμ) + log(product); the product spares a logarithm a round.
    """
    logged = 1.0 if lead else 0.0
    for row in range(len(rewards)):
        if not game[LOW] <= rewards[row] <= game[HIGH]:
            _widen(game, rewards[row])
        mean = game[WEIGHTED] / (game[WEIGHTS] + 1.0)
        expected = mean - logged * game[REWARDS] / (game[ROUNDS] + 1.0)
        weight = min(weights[row], HEAVIEST)
        ceiling = max(min(ceilings[row], HEAVIEST), weight, 1.0) - logged
        room = CONTROL_RISK / ceiling
        largest_unit = 2.0 ** game[DOUBLINGS]
        for side in range(2):
            sign = 1.0 - 2.0 * side
            low, high = sign * game[LOW + side], sign * game[HIGH - side]
            unit, stake = largest_unit, 1.0 / largest_unit
            for place in range(SIDES + 2 * BETS * side, SIDES + 2 * BETS * side + BETS):
                margin = min(sign * mean - low, room * unit)
                control = low + margin
                outcome = (weight - logged) * (sign * rewards[row] - low - margin)
                if lead:
                    worst = min(-ceiling * margin, control - high)
                else:
                    outcome, worst = control + outcome, control - ceiling * margin
                guess = min(sign * expected, worst + TOTAL_RISK * unit)
                product = game[place + BETS] * (1.0 + stake * (outcome - guess))
                game[place] += guess
                if not 1e-100 < product < 1e100:
                    game[place] += unit * math.log(product)
                    product = 1.0
                game[place + BETS] = product
                unit, stake = 2.0 * unit, 0.5 * stake
        game[ROUNDS] += 1.0
        game[REWARDS] += rewards[row]
        game[WEIGHTS] += min(weight, STEADY_WEIGHT)
        game[WEIGHTED] += min(weight, STEADY_WEIGHT) * rewards[row]


@compiled
def _widen(game: Doubles, reward: float) -> None:
    """Take in a reward, and halve the stakes until the largest suits the range.

    The new smallest stake inherits its neighbour's record, which understates what it would have
    won, because log(1 + λy)/λ falls with λ.
    """
    game[LOW], game[HIGH] = min(game[LOW], reward), max(game[HIGH], reward)
    while 2.0 ** game[DOUBLINGS] < game[HIGH] - game[LOW]:
        for first in range(SIDES, SIZE, 2 * BETS):
            last = first + BETS - 1
            game[last] += 2.0 ** (game[DOUBLINGS] + BETS - 1) * math.log(game[last + BETS])
            game[last + BETS] = 1.0
            for place in range(first, last):
                game[place], game[place + BETS] = game[place + 1], game[place + 1 + BETS]
        game[DOUBLINGS] += 1.0


@compiled
def bound(game: Doubles, side: int) -> float:
    """The least that Σμ can be, for r on side 0 and for -r on side 1."""
    first, goal = SIDES + 2 * BETS * side, math.log(BETS * 2 / (1 - CONFIDENCE))
    total = -math.inf
    for bet in range(BETS):
        unit = 2.0 ** (game[DOUBLINGS] + bet)
        total = max(total, game[first + bet] + unit * (math.log(game[first + BETS + bet]) - goal))
    # Newton's method on a convex, falling function, from the left: each step is a valid bound.
    for _ in range(4):
        wealth = slope = 0.0
        for bet in range(BETS):
            unit = 2.0 ** (game[DOUBLINGS] + bet)
            logarithm = (game[first + bet] - total) / unit + math.log(game[first + BETS + bet])
            share = math.exp(min(logarithm - goal, 0.0))
            wealth, slope = wealth + share, slope + share / unit
        if wealth > 1.0:
            total += math.log(wealth) * wealth / slope
    return total


def interval(game: Doubles, lead: bool) -> tuple[float, float]:
    """The bounds on the mean of μ over the rounds so far, of which there must be some."""
    rounds, low, high = float(game[ROUNDS]), float(game[LOW]), float(game[HIGH])
    least, most = (low - high, high - low) if lead else (low, high)
    ends = sorted((bound(game, 0) / rounds, -bound(game, 1) / rounds))
    lower, upper = (min(max(end, least), most) for end in ends)
    return lower, upper


def is_compiled() -> bool:
    """Whether `prepare` would find its code in the disk cache."""
    return cache.is_marked(__name__, cache.source_stamp(__name__))


def prepare() -> None:
    """Load or compile the kernels now, and not at their first use."""
    play(new_game(), np.zeros(0), np.zeros(0), np.zeros(0), False)
    bound(new_game(), 0)
    cache.mark(__name__, cache.source_stamp(__name__))

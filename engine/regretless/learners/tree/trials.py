"""The splits that growing leaves are trying out."""

from regretless.learners.joint import Joint
from regretless.native import Doubles, Integers, Struct, compiled, grown
from regretless.structures.random import Random

CANDIDATES = 16
THRESHOLD, LEFT_WEIGHT, LEFT_SUM, RIGHT_WEIGHT, RIGHT_SUM, _FIELDS = range(6)
_SEEN, _DUE, _NEXT, _WEIGHT, _NOISE, _TALLIES = range(6)
BYTES_PER_TRIAL = 8 * (CANDIDATES * (1 + _FIELDS) + _TALLIES)

PRIOR = 1.0
"""The weight with which a new leaf holds to its parent's value."""
_SLOWING = 32
"""A leaf that has seen n examples takes a new candidate after n over this many more."""
_FEWEST = 40
"""No leaf splits on fewer examples."""
_JUST_UNDER_ONE = 1.0 - 1e-12


@compiled
def value_of(keys: Integers, values: Doubles, key: int) -> float:
    """A feature's value in a `Lookup`'s arrays; 0 if it is absent."""
    at = key & (len(keys) - 1)
    while values[at] != 0.0 and keys[at] != key:
        at = (at + 1) & (len(keys) - 1)
    return values[at]


class Lookup(Struct):
    """The features of one example, by key: a hash table in which a value of 0 marks a free slot."""

    keys: Integers
    values: Doubles

    def fill(self, joint: Joint) -> None:
        size = 16
        while size < 4 * joint.size:
            size *= 2
        if not size <= len(self.keys) <= 8 * size:
            self.keys, self.values = grown(self.keys[:0], size), grown(self.values[:0], size)
        keys, values, mask = self.keys, self.values, len(self.keys) - 1
        for at in range(len(values)):
            values[at] = 0.0
        for i in range(joint.size):
            at = joint.keys[i] & mask
            while values[at] != 0.0:
                at = (at + 1) & mask
            keys[at], values[at] = joint.keys[i], joint.values[i]


class Trials(Struct):
    """A trial has candidates, each a feature and a threshold, with the errors on either side."""

    count: int
    random: Random
    keys: Integers
    candidates: Doubles
    tallies: Doubles

    def add(self) -> int:
        self.count += 1
        self.keys = grown(self.keys, self.count * CANDIDATES)
        self.candidates = grown(self.candidates, self.count * CANDIDATES * _FIELDS)
        self.tallies = grown(self.tallies, self.count * _TALLIES)
        return self.count - 1

    def restart(self, trial: int) -> None:
        for at in range(trial * _TALLIES, (trial + 1) * _TALLIES):
            self.tallies[at] = 0.0

    def field(self, candidate: int, name: int) -> float:
        return self.candidates[candidate * _FIELDS + name]

    def observe(self, trial: int, lookup: Lookup, error: float, weight: float) -> bool:
        """Count an example on one side of each candidate. True if it is time to `review`."""
        tallies, at, keys, candidates = self.tallies, trial * _TALLIES, self.keys, self.candidates
        known_keys, known_values, first = lookup.keys, lookup.values, trial * CANDIDATES
        for candidate in range(first, first + min(int(tallies[at + _NEXT]), CANDIDATES)):
            place = candidate * _FIELDS
            value = value_of(known_keys, known_values, keys[candidate])
            place += RIGHT_WEIGHT if value >= candidates[place + THRESHOLD] else LEFT_WEIGHT
            candidates[place] += weight
            candidates[place + 1] += weight * error
        tallies[at + _SEEN] += 1.0
        tallies[at + _WEIGHT] += weight
        tallies[at + _NOISE] += (weight * error) ** 2
        return bool(tallies[at + _SEEN] >= tallies[at + _DUE])

    def review(self, trial: int, joint: Joint, significance: float) -> int:
        """The candidate to split on. Or -1, and then one from this example replaces an old one."""
        tallies, at, first = self.tallies, trial * _TALLIES, trial * CANDIDATES
        seen, turn = tallies[at + _SEEN], int(tallies[at + _NEXT])
        best, best_gain = -1, 0.0
        for candidate in range(first, first + min(turn, CANDIDATES)):
            gain = self._gain(candidate)
            if gain > best_gain:
                best, best_gain = candidate, gain
        noise = tallies[at + _NOISE] / tallies[at + _WEIGHT]
        if seen >= _FEWEST and best_gain > significance * noise:
            return best
        tallies[at + _DUE] = seen + seen // _SLOWING
        if joint.size > 1:
            tallies[at + _NEXT] += 1.0
            candidate = first + turn % CANDIDATES
            if candidate != best:
                feature = 1 + self.random.below(joint.size - 1)  # The first is the constant.
                self.keys[candidate] = joint.keys[feature]
                for name in range(_FIELDS):
                    self.candidates[candidate * _FIELDS + name] = 0.0
                # The threshold parts this value from 0, whichever side of 0 it lies on.
                value = joint.values[feature]
                threshold = value if value > 0.0 else value * _JUST_UNDER_ONE
                self.candidates[candidate * _FIELDS + THRESHOLD] = threshold
        return -1

    def _gain(self, candidate: int) -> float:
        """The weighted squared error that a split would have saved."""
        candidates, at = self.candidates, candidate * _FIELDS
        left, left_sum = candidates[at + LEFT_WEIGHT], candidates[at + LEFT_SUM]
        right, right_sum = candidates[at + RIGHT_WEIGHT], candidates[at + RIGHT_SUM]
        apart = left_sum**2 / (left + PRIOR) + right_sum**2 / (right + PRIOR)
        return apart - (left_sum + right_sum) ** 2 / (left + right + PRIOR)

"""A shallow regression tree for each sub-model, grown online: the weak learner of `boosting`.

A node asks whether a feature is at least a threshold; an absent feature is 0. A leaf predicts the
weighted mean of its targets, in which old ones fade once their weight passes `horizon`. A leaf
above `depth` tries out 16 splits, each made of a random feature of an example that reached it and
that example's value, and keeps replacing all but the best. With W and S for the sums of the
weights h and of the weighted errors h·e, on the left, on the right and in all, it splits when

    S_L²/(W_L + 1) + S_R²/(W_R + 1) - S²/(W + 1)  >  significance · Σh²e²/Σh

Weights whose mean exceeds 1 are divided by it, so `horizon` counts typical examples.
A split is for good: after a change in the world, the leaves follow and the questions stay.

Guarantee: for a split that is only noise, the left side over Σh²e²/Σh is about χ² with one degree
of freedom, so few such are made. The units of a feature change nothing.
Cost: O(features) once, then O(depth + 16) for each sub-model.
Source: Saffari, Leistner, Santner, Godec and Bischof, On-line Random Forests (2009); Domingos and
Hulten, Mining High-Speed Data Streams (2000).
"""

from regretless.layer import Demand, parameter
from regretless.learners.ranged import Ranged
from regretless.learners.tree.trials import (
    BYTES_PER_TRIAL,
    LEFT_SUM,
    LEFT_WEIGHT,
    PRIOR,
    THRESHOLD,
    Lookup,
    Trials,
    value_of,
)
from regretless.native import Doubles, Integers, grown, scratch

_KEY, _CHILDREN, _DEPTH, _TRIAL, _LINKS = range(5)
_THRESHOLD, _VALUE, _WEIGHT, _NUMBERS = range(4)
_BYTES_PER_LEAF = (BYTES_PER_TRIAL + 2 * 8 * (_LINKS + _NUMBERS)) * 3 // 2
_BYTES_PER_ROOT = 8 * 3 // 2


class Tree(Ranged):
    depth: int = parameter(6, "The most questions on a path; 1 gives stumps.", ge=1, le=30)
    significance: float = parameter(8.0, "More makes splits later and surer.", ge=0, le=1e6)
    horizon: float = parameter(100.0, "The most weight that a leaf remembers.", ge=1, le=1e12)
    memory_mb: int = parameter(256, "At this size, trees stop growing.", ge=1, le=16384)

    taught: int
    mean_weight: float
    leaf_count: int
    node_count: int
    """Nodes are numbered from 1, and the right child follows the left."""
    roots: Integers
    links: Integers
    numbers: Doubles
    trials: Trials

    lookup: Lookup = scratch()
    reached: Integers = scratch()
    """The leaf behind each prediction of the last `estimate`; 0 where there is no tree."""

    def setup(self, demand: Demand) -> Demand:
        self.trials.random.seed = demand.seed
        return super().setup(demand)

    def estimate(self, first: int, out: Doubles) -> None:
        self.lookup.fill(self.joint)
        self.reached = reached = grown(self.reached, len(out))
        keys, values = self.lookup.keys, self.lookup.values
        roots, links, numbers = self.roots, self.links, self.numbers
        for k in range(len(out)):
            node = roots[first + k] if first + k < len(roots) else 0
            while node and links[node * _LINKS + _CHILDREN]:
                value = value_of(keys, values, links[node * _LINKS + _KEY])
                is_right = value >= numbers[node * _NUMBERS + _THRESHOLD]
                node = links[node * _LINKS + _CHILDREN] + is_right
            reached[k], out[k] = node, numbers[node * _NUMBERS + _VALUE] if node else 0.0

    def update(self, first: int, targets: Doubles, weights: Doubles, predicted: Doubles) -> None:
        for k in range(len(predicted)):
            if weights[k] > 0.0:
                self.taught += 1
                self.mean_weight += (weights[k] - self.mean_weight) / self.taught
                leaf = self.reached[k] if self.reached[k] else self._plant(first + k)
                if leaf:
                    weight = weights[k] / max(self.mean_weight, 1.0)
                    self._teach(leaf, targets[k] - predicted[k], weight)

    def _teach(self, leaf: int, error: float, weight: float) -> None:
        numbers, at = self.numbers, leaf * _NUMBERS
        total = numbers[at + _WEIGHT] + weight
        numbers[at + _VALUE] += error * weight / total
        numbers[at + _WEIGHT] = min(total, self.horizon)
        trial = self.links[leaf * _LINKS + _TRIAL]
        if trial >= 0 and self.trials.observe(trial, self.lookup, error, weight):
            candidate = self.trials.review(trial, self.joint, self.significance)
            if candidate >= 0 and self._has_room(0):
                self._split(leaf, trial, candidate)

    def _has_room(self, instance: int) -> bool:
        roots = max(len(self.roots), instance + 1) * _BYTES_PER_ROOT
        return (self.leaf_count + 1) * _BYTES_PER_LEAF + roots <= self.memory_mb * 2**20

    def _plant(self, instance: int) -> int:
        if not self._has_room(instance):
            return 0
        self.leaf_count += 1
        self.roots = grown(self.roots, instance + 1)
        self.roots[instance] = self._add_node(0, self.trials.add(), 0.0, PRIOR)
        return self.roots[instance]

    def _split(self, leaf: int, trial: int, candidate: int) -> None:
        trials, depth = self.trials, self.links[leaf * _LINKS + _DEPTH] + 1
        self.leaf_count += 1
        self.links[leaf * _LINKS + _KEY] = trials.keys[candidate]
        self.links[leaf * _LINKS + _CHILDREN] = self.node_count + 1
        self.numbers[leaf * _NUMBERS + _THRESHOLD] = trials.field(candidate, THRESHOLD)
        trials.restart(trial)
        for side in range(2):
            weight = PRIOR + trials.field(candidate, LEFT_WEIGHT + 2 * side)
            shift = trials.field(candidate, LEFT_SUM + 2 * side) / weight
            own = -1
            if depth < self.depth:
                own = trials.add() if side else trial
            self._add_node(depth, own, self.numbers[leaf * _NUMBERS + _VALUE] + shift, weight)

    def _add_node(self, depth: int, trial: int, value: float, weight: float) -> int:
        self.node_count = node = self.node_count + 1
        self.links = links = grown(self.links, (node + 1) * _LINKS)
        self.numbers = numbers = grown(self.numbers, (node + 1) * _NUMBERS)
        links[node * _LINKS + _DEPTH], links[node * _LINKS + _TRIAL] = depth, trial
        numbers[node * _NUMBERS + _VALUE] = value
        numbers[node * _NUMBERS + _WEIGHT] = min(weight, self.horizon)
        return node

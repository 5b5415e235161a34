"""A knockout bracket that never has to be redrawn as classes arrive.

Classes are the leaves, in order. Node s, for 0 < s < K, is where the classes just below s meet
those from s on, at most `s & -s` of each. So a new class adds one node, and every other node keeps
its meaning. The leaf of class c is written ~c, which is negative.
"""

from regretless.native import compiled


@compiled
def root_of(count: int) -> int:
    node = 1
    while 2 * node < count:
        node *= 2
    return node if count > 1 else ~0


@compiled
def child_of(node: int, side: int, count: int) -> int:
    """What comes from the left (0) or the right (1) of a node, among `count` classes."""
    step = (node & -node) // 2
    if side == 0:
        return node - step if step else ~(node - 1)
    while step and node + step >= count:
        step //= 2
    return node + step if step else ~node


@compiled
def next_match(label: int, node: int, count: int) -> int:
    """The node that a class reaches after `node` (0: its leaf), or 0 after the root."""
    half = max(2 * (node & -node), 1)
    while half < count:
        above = (label & -(2 * half)) + half
        if above < count:
            return above
        half *= 2
    return 0

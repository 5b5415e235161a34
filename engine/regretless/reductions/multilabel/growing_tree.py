"""The shape of a label tree to which leaves are added one at a time."""

from regretless.native import Doubles, Integers, Struct, grown

TOP = 0
"""The fork above the root, which has the root as its only child."""


class GrowingTree(Struct):
    """The children of fork `f` are the nodes from `f * arity` on. A node is a leaf or has a fork.

    No child takes a new label once it holds twice its even share of its parent's labels, so the
    depth is at most about log(labels)/log(arity/2).
    """

    arity: int
    label_count: int
    fork_count: int
    parents: Integers
    """For each fork, the node that has it."""
    widths: Integers
    """For each fork, how many children it has."""
    contents: Integers
    """For each node, its label; or, if negative, minus its fork."""
    sizes: Integers
    """For each node, how many labels lie below it."""
    hits: Doubles
    misses: Doubles
    """For each node, the weight of its positive and negative examples."""
    leaves: Integers
    """For each label, its node."""

    def node_count(self) -> int:
        return self.fork_count * self.arity

    def parent(self, node: int) -> int:
        """The node above, or -1 from the root."""
        return self.parents[node // self.arity]

    def has_room(self, node: int) -> bool:
        """Whether a new label may go below a child of a full fork."""
        return bool(self.sizes[node] * self.arity < 2 * self.sizes[self.parent(node)])

    def add_fork(self, parent: int) -> int:
        fork = self.fork_count
        self.fork_count += 1
        self.parents, self.widths = grown(self.parents, fork + 1), grown(self.widths, fork + 1)
        nodes = self.node_count()
        self.contents, self.sizes = grown(self.contents, nodes), grown(self.sizes, nodes)
        self.hits, self.misses = grown(self.hits, nodes), grown(self.misses, nodes)
        self.parents[fork] = parent
        return fork

    def split(self, leaf: int) -> int:
        """Give a leaf a fork, and move its label down, with all the examples that it had."""
        fork = self.add_fork(leaf)
        node = self._attach(fork, self.contents[leaf])
        self.hits[node] = self.hits[leaf]
        self.contents[leaf] = -fork
        return fork

    def add_label(self, fork: int) -> None:
        """Make the next label a child of `fork`. It missed every example that its parent had."""
        node = self._attach(fork, self.label_count)
        self.label_count += 1
        above = self.parent(node)
        self.misses[node] = self.hits[above] if above >= 0 else 0.0
        while above >= 0:
            self.sizes[above] += 1
            above = self.parent(above)

    def _attach(self, fork: int, label: int) -> int:
        node = fork * self.arity + self.widths[fork]
        self.widths[fork] += 1
        self.leaves = grown(self.leaves, label + 1)
        self.contents[node], self.sizes[node], self.leaves[label] = label, 1, node
        return node

"""Filling slots in order with distinct actions, without ever reaching a dead end.

An action is eligible for a slot if the slot allows it, no earlier slot has it, and the later slots
can still be filled without it. To know that, each later slot holds an action in reserve (a
bipartite matching). An action can be spared if nobody holds it, or if its holder allows another
that can be spared (an alternating path: Berge, Two Theorems in Graph Theory, 1957).
"""

from regretless.native import Bytes, Integers, Struct, grown

NOBODY = -1
_NEEDED = -2


class SlotMatching(Struct):
    """Call `clear`, `bar` and `reserve`; then `offer` and `seat` for each slot in turn."""

    slots: int
    actions: int
    barred: Bytes
    holders: Integers
    """For each action, the slot that shows it or holds it in reserve."""
    held: Integers
    substitutes: Integers
    """For each action that can be spared, what its holder would take instead."""
    queue: Integers

    def clear(self, slots: int, actions: int) -> None:
        self.slots, self.actions = slots, actions
        self.barred, self.held = grown(self.barred, slots * actions), grown(self.held, slots)
        self.holders, self.queue = grown(self.holders, actions), grown(self.queue, actions)
        self.substitutes = grown(self.substitutes, actions)
        for i in range(slots * actions):
            self.barred[i] = 0

    def bar(self, slot: int, action: int) -> None:
        self.barred[slot * self.actions + action] = 1

    def reserve(self) -> bool:
        """Start afresh, with an action in reserve for each slot. False if that cannot be done."""
        for action in range(self.actions):
            self.holders[action] = NOBODY
        for slot in range(self.slots - 1, -1, -1):
            self.held[slot] = NOBODY
            self.offer(slot)
            action = 0
            while action < self.actions and not self.is_eligible(slot, action):
                action += 1
            if action == self.actions:
                return False
            self.seat(slot, action)
        return True

    def offer(self, slot: int) -> None:
        """Give up the slot's own reserve, and find what the slots after it can spare."""
        if self.held[slot] != NOBODY:
            self.holders[self.held[slot]] = NOBODY
        substitutes, queue, size = self.substitutes, self.queue, 0
        for action in range(self.actions):
            substitutes[action] = _NEEDED
            if self.holders[action] == NOBODY:
                substitutes[action], queue[size] = NOBODY, action
                size += 1
        head, stuck = 0, self.slots - slot - 1
        while head < size and stuck > 0:
            for later in range(slot + 1, self.slots):
                action = self.held[later]
                is_barred = self.barred[later * self.actions + queue[head]]
                if substitutes[action] == _NEEDED and not is_barred:
                    substitutes[action], queue[size] = queue[head], action
                    size, stuck = size + 1, stuck - 1
            head += 1

    def is_eligible(self, slot: int, action: int) -> bool:
        """For the slot that is on offer."""
        return self.substitutes[action] != _NEEDED and not self.barred[slot * self.actions + action]

    def seat(self, slot: int, action: int) -> None:
        """Give the slot on offer an eligible action. Whoever held it moves to its substitute."""
        while slot != NOBODY:
            displaced = self.holders[action]
            self.holders[action], self.held[slot] = slot, action
            slot, action = displaced, self.substitutes[action]

"""The few highest of many values."""

from regretless.native import Doubles, Integers, Struct, borrowing, grown


class Leaders(Struct):
    """Highest first; of equals, the first to come. Only positive values count."""

    most: int
    size: int
    values: Doubles
    members: Integers
    bar: float
    """What a value must beat."""

    def clear(self, most: int) -> None:
        self.values, self.members = grown(self.values, most + 1), grown(self.members, most + 1)
        self.most, self.size, self.bar = most, 0, 0.0

    @borrowing
    def add(self, value: float, member: int) -> None:
        if value <= self.bar or self.most == 0:
            return
        values, members, at = self.values, self.members, self.size
        while at > 0 and values[at - 1] < value:
            values[at], members[at] = values[at - 1], members[at - 1]
            at -= 1
        values[at], members[at], self.size = value, member, min(self.size + 1, self.most)
        if self.size == self.most:
            self.bar = values[self.size - 1]

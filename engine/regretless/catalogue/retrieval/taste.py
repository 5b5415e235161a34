"""How like an item is to those that a subject liked, by features alone. A new item has no other.

`likeness` is the cosine between the item's categories and words and the sum of those of the recent
likes, with each weighed by its rarity, ln(items / items that have it). `nearness` is the mean over
numeric fields of exp(-z²/2), where z is the item's distance from the likes in their own deviations.
"""

import math

import numpy as np

from regretless.catalogue.items import Items, ordinal_at, token_at
from regretless.catalogue.retrieval.leaders import Leaders
from regretless.native import DoubleMatrix, Floats, Integers, Struct, borrowing, compiled, grown
from regretless.structures.lists import Int32s

_RECENT, _FADING = 48, 0.97
_FAVOURITES, _MOST_FIELDS = 8, 8
_FIELD, _WEIGHT, _MEAN, _SQUARES = range(4)


@compiled
def _number_of(ordinal: int) -> float:
    number = np.int64(ordinal ^ (ordinal >> 63 & 2**63 - 1)).view(np.float64)
    return min(max(float(number), -1e100), 1e100)


@borrowing
def _rarity(items: Items, token: int) -> float:
    """0 for a token that no two items share."""
    having = items.postings.size(token)
    return math.log(items.count / having) if 1 < having < items.count else 0.0


class Taste(Struct):
    weights: Floats
    """By token."""
    tokens: Integers
    token_count: int
    """Those that have a weight."""
    length: float
    favourites: Leaders
    """The tokens that say most."""
    numbers: DoubleMatrix
    field_count: int

    def __init__(self) -> None:
        super().__init__(numbers=np.zeros((_MOST_FIELDS, 4)))

    def learn(self, items: Items, liked: Int32s) -> None:
        for token in self.tokens[: self.token_count]:
            self.weights[token] = 0.0
        self.weights = grown(self.weights, items.tokens.end)
        self.token_count = self.field_count = 0
        for age in range(min(len(liked), _RECENT)):
            cells, at, weight = items.attributes.of(liked[len(liked) - 1 - age]), 0, _FADING**age
            self.tokens = grown(self.tokens, self.token_count + len(cells))
            while at < len(cells):
                token, after = token_at(cells, at)
                if cells[at] < 0:
                    self._add_number(items.fields[token], _number_of(ordinal_at(cells, at)), weight)
                else:
                    self.tokens[self.token_count] = token
                    self.token_count += self.weights[token] == 0.0
                    self.weights[token] += weight
                at = after
        self.favourites.clear(_FAVOURITES)
        squares = 0.0
        for token in self.tokens[: self.token_count]:
            self.weights[token] *= _rarity(items, token)
            squares += self.weights[token] ** 2
            self.favourites.add(self.weights[token], token)
        self.length = math.sqrt(squares)

    def judge(self, items: Items, row: int) -> tuple[float, float]:
        """An item's likeness and nearness."""
        if self.length == 0.0 and self.field_count == 0:
            return 0.0, 0.0
        cells, at = items.attributes.of(row), 0
        product = squares = near = numbers = 0.0
        while at < len(cells):
            token, after = token_at(cells, at)
            if cells[at] >= 0:
                rarity = _rarity(items, token)
                product, squares = product + rarity * self.weights[token], squares + rarity**2
            else:
                place = self._place(items.fields[token])
                if place < self.field_count:
                    near += self._nearness(place, _number_of(ordinal_at(cells, at)))
                    numbers += 1.0
            at = after
        likeness = product / (self.length * math.sqrt(squares)) if product > 0.0 else 0.0
        return min(likeness, 1.0), near / max(numbers, 1.0)

    @borrowing
    def _place(self, field: int) -> int:
        place = 0
        while place < self.field_count and self.numbers[place, _FIELD] != field:
            place += 1
        return place

    @borrowing
    def _add_number(self, field: int, number: float, weight: float) -> None:
        place, table = self._place(field), self.numbers
        if place == _MOST_FIELDS:
            return
        if place == self.field_count:
            self.field_count += 1
            table[place, _FIELD], table[place, _MEAN] = field, number
            table[place, _WEIGHT] = table[place, _SQUARES] = 0.0
        table[place, _WEIGHT] += weight
        offset = number - table[place, _MEAN]
        table[place, _MEAN] += offset * weight / table[place, _WEIGHT]
        table[place, _SQUARES] += weight * offset * (number - table[place, _MEAN])

    @borrowing
    def _nearness(self, place: int, number: float) -> float:
        variance = self.numbers[place, _SQUARES] / self.numbers[place, _WEIGHT]
        return math.exp(-0.5 * (number - self.numbers[place, _MEAN]) ** 2 / max(variance, 1e-100))

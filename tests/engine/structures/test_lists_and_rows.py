"""The structures of a catalogue behave as Python's own do, and keep nothing that was deleted."""

import random

import numpy as np

from regretless.catalogue.attributes import key_of
from regretless.structures.lists import Lists
from regretless.structures.rows import Rows


def test_lists_agree_with_pythons():
    rng, lists, plain = random.Random(0), Lists(), [[] for _ in range(30)]
    for value in range(1, 5000):
        own = plain[owner := rng.randrange(30)]
        if own and rng.random() < 0.35:
            lists.delete(owner, place := rng.randrange(len(own)))
            del own[place]
        elif owner % 2:
            lists.insert(owner, place := rng.randint(0, len(own)), value)
            own.insert(place, value)
        else:
            lists.append(owner, value, 20)
            own[:] = [*own, value][-20:]
    assert [lists.of(owner).tolist() for owner in range(30)] == plain
    assert np.count_nonzero(lists.cells) == lists.total == sum(map(len, plain))


def test_rows_agree_with_a_dict_and_are_used_again():
    rng, rows, plain, most = random.Random(0), Rows(), {}, 0
    keys = [key_of(number) for number in range(300)]
    for _ in range(5000):
        if (key := rng.choice(keys)) in plain:
            rows.remove(plain.pop(key))
        else:
            plain[key] = rows.add(key)
        most = max(most, len(plain))
    assert [rows.find(key) for key in keys] == [plain.get(key, -1) for key in keys]
    assert set(rows.keys.tolist()) - {0} == set(plain)
    assert (rows.size, rows.end) == (len(set(plain.values())), most)

"""Small data files for the commands' tests."""

import json
import random
from pathlib import Path

FRUIT = {"red": "cherry", "yellow": "banana", "green": "lime"}


def write_fruit(name="fruit.csv", rows=300, label="label"):
    """A table in which the colour gives the label away. More rows extend fewer."""
    generator = random.Random(0)
    colours = [generator.choice(list(FRUIT)) for _ in range(rows)]
    lines = [f"{colour},{at % 5},{FRUIT[colour]}\n" for at, colour in enumerate(colours)]
    Path(name).write_text(f"colour,size,{label}\n" + "".join(lines))
    return Path(name)


def printed(result):
    return json.loads(result.stdout)

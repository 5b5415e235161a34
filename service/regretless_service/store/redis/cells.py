"""Cells, to and from `lua/cells.lua`."""

from collections.abc import Iterable
from typing import Any

from regretless_service.store.cells import Cell
from regretless_service.store.redis.link import Argument


def flatten_cells(cells: Iterable[Cell]) -> list[Argument]:
    arguments: list[Argument] = []
    for cell in cells:
        arguments += (cell.key, cell.value, cell.due, int(cell.wakes), cell.owner, cell.sequence)
    return arguments


def cell_of(row: list[Any]) -> Cell:
    if len(row) == 1:
        return Cell(row[0])
    key, value, due, wakes, owner, sequence = row
    return Cell(key, value, due, bool(wakes), owner.decode(), sequence)

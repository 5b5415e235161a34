"""The built-in features of the `sequence` task, in Python, for the peers.

Those that look at earlier labels are left out: each peer has its own way of using them.
"""

import re

_RUNS = re.compile(r"(.)\1+")


class _Signs(dict[int, str]):
    def __missing__(self, code: int) -> str:
        each = chr(code)
        cased = "X" if each.isupper() else "x" if each.islower() else ""
        self[code] = cased or ("d" if each.isdecimal() else "a" if each.isalpha() else each)
        return self[code]


_SIGNS = _Signs()
_EDGE = ["<>", "<>"]


def extract(tokens: list[str]) -> list[list[str]]:
    """The features of each token."""
    patterns = [token.translate(_SIGNS) for token in tokens]
    lower = [*_EDGE, *(token.lower() for token in tokens), *_EDGE]
    shapes = [*_EDGE, *(_RUNS.sub(_first, pattern) for pattern in patterns), *_EDGE]
    rows = []
    for at, token in enumerate(tokens):
        far_left, left, word, right, far_right = lower[at : at + 5]
        far_before, before, shape, after, far_after = shapes[at : at + 5]
        # fmt: off
        rows.append([
            "_", f"a{token}", f"b{word}", f"c{shape}", f"d{patterns[at][:6]}",
            f"e{word[:1]}", f"f{word[:2]}", f"g{word[:3]}", f"h{word[:4]}",
            f"i{word[-1:]}", f"j{word[-2:]}", f"k{word[-3:]}", f"l{word[-4:]}",
            f"m{far_left}", f"n{left}", f"o{right}", f"p{far_right}",
            f"q{far_before}", f"r{before}", f"s{after}", f"t{far_after}",
            f"u{left[-3:]}", f"v{right[-3:]}", f"w{before}~{after}",
            f"x{left}~{word}", f"y{word}~{right}", f"z{before}~{shape}", f"A{shape}~{after}",
        ])
        # fmt: on
    return rows


def _first(run: re.Match[str]) -> str:
    return run[1]

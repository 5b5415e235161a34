"""Code that is compiled when the package is built, for a whole family of processors.

On x86 the family is that of AVX2 and FMA, which is nearly every server since 2015. Any other
processor, or another version of Python or numba, finds no entry here and compiles its own.
"""

import platform
from pathlib import Path

FOLDER = Path(__file__).with_name("prebuilt_code")

CPU = "x86-64-v3" if platform.machine().lower() in ("x86_64", "amd64") else "generic"
"""LLVM's name for the family."""

_NEEDS = {"x86-64-v3": ("avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe"), "generic": ()}


def runs_on(cpu: str, features: str) -> bool:
    """`cpu` and `features` are as numba gives them to LLVM, such as "+avx2,-sse4a"."""
    return cpu == CPU or {f"+{each}" for each in _NEEDS[CPU]} <= set(features.split(","))

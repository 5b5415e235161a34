"""The disk cache of compiled code.

Numba's own cache checks only a function's file for staleness, and wants to write beside it. Here
an entry is one file, named by a digest of all that its code depends on: the function's module,
every engine module which that imports, the versions of Python and numba, and the CPU. So entries
are never stale, and any number of processes and installs can share a folder. The entries that
come with the package (`prebuilt.py`) are looked for first.
"""

import atexit
import contextlib
import functools
import hashlib
import logging
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core.runtime import rtsys

from regretless.atomic_write import write_atomically
from regretless.native import packing, prebuilt

logger = logging.getLogger(__name__)

_SOURCE_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^\s*from (regretless[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@functools.cache
def folder() -> Path:
    """`REGRETLESS_CACHE_DIR`, or the user's cache folder; a temporary one if that is read-only."""
    chosen = os.environ.get("REGRETLESS_CACHE_DIR") or platformdirs.user_cache_dir("regretless")
    try:
        os.makedirs(chosen, mode=0o700, exist_ok=True)
        tempfile.TemporaryFile(dir=chosen).close()
    except OSError:
        # Through the variable, a subprocess that compiles for this one finds the same folder.
        chosen = os.environ["REGRETLESS_CACHE_DIR"] = tempfile.mkdtemp(prefix="regretless-")
        atexit.register(shutil.rmtree, chosen, ignore_errors=True)
    return Path(chosen)


@functools.cache
def _read(path: Path) -> tuple[bytes, list[Path]]:
    """The digest of a source file, and the engine's files that it imports."""
    source = path.read_bytes()
    imported = []
    for module, names in _IMPORT.findall(source):
        stem = _SOURCE_ROOT.joinpath(*module.decode().split("."))
        imported += [stem.with_suffix(".py"), stem / "__init__.py"]
        imported += [stem / f"{name}.py" for name in re.findall(r"\w+", names.decode())]
    return hashlib.sha256(source).digest(), [each for each in imported if each.is_file()]


@functools.cache
def source_stamp(module: str) -> str:
    """A digest of a module's source and of all engine sources that it can reach."""
    file = getattr(sys.modules.get(module), "__file__", None)
    if file is None or not os.path.isfile(file):
        return os.urandom(8).hex()
    digests: dict[Path, bytes] = {}
    pending = [Path(file)]
    while pending:
        if (path := pending.pop()) not in digests:
            digests[path], imported = _read(path)
            pending += imported
    return hashlib.sha256(b"".join(sorted(digests.values()))).hexdigest()[:16]


@functools.cache
def _places() -> list[tuple[Path, str]]:
    """The folders to look in, each with what its code is built for. The last is written to."""
    triple, cpu, features = numba.core.registry.cpu_target.target_context.codegen().magic_tuple()
    tools = (
        sys.implementation.cache_tag,
        numba.__version__,
        numba.config.BOUNDSCHECK,
        triple,
        packing.VERSION,
    )
    places = [(folder(), repr((tools, cpu, features)))]
    if prebuilt.runs_on(cpu, features):
        places.insert(0, (prebuilt.FOLDER, repr((tools, prebuilt.CPU, ""))))
    return places


def _paths(*identity: object) -> list[Path]:
    """Where the entry that `identity` describes may be."""
    return [
        place / hashlib.sha256(f"{identity}{build}".encode()).hexdigest()[:32]
        for place, build in _places()
    ]


def is_marked(*identity: object) -> bool:
    """Whether some process has said that all the code which `identity` needs is here."""
    return any(path.exists() for path in _paths(*identity))


def mark(*identity: object) -> None:
    """See `is_marked`."""
    with contextlib.suppress(OSError):
        if not is_marked(*identity):
            _paths(*identity)[-1].touch()


@functools.cache
def _announce() -> None:
    logger.warning(
        "Regretless is compiling code for this machine, which can take half a minute. "
        "It is kept in %s for later runs.",
        folder(),
    )


def _read_entry(path: Path) -> bytes | None:
    try:
        entry = path.read_bytes()
    except OSError:
        return None
    return entry[32:] if hashlib.sha256(entry[32:]).digest() == entry[:32] else None


class FunctionCache:
    """The cache of one function, in the form that numba's dispatcher calls."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        self._function = function
        self._options = options

    def _paths(self, signature: Any) -> list[Path]:
        module, name = self._function.__module__, self._function.__qualname__
        return _paths(module, name, source_stamp(module), str(signature), self._options)

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # `context.refresh()` would import all that a compilation needs.
        payload = next(filter(None, map(_read_entry, self._paths(signature))), None)
        if payload is None:
            _announce()
            return None
        return packing.unpack(payload, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:
            return
        payload = packing.pack(result)
        with contextlib.suppress(OSError):  # A full disk costs time, and nothing else.
            entry = hashlib.sha256(payload).digest() + payload
            write_atomically(self._paths(signature)[-1], entry, durable=False)

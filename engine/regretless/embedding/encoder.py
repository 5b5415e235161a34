"""A sentence-embedding model on ONNX Runtime: a text's vector is the mean of its tokens'.

A long text is cut into equal windows, and every token of every window counts.

Texts come in batches, but each runs through the network alone. A quantised network scales its
activations by the extremes of all that it is given, so in a shared run a text's vector would
depend on its neighbours, and an answer on who else was calling.
"""

import importlib.util
import threading
from collections import OrderedDict
from collections.abc import Iterator

import numpy as np
import xxhash
from numpy.typing import NDArray

from regretless.embedding.model_files import FOLDER_OPTION, POINTER, ModelFiles, find_files
from regretless.errors import SpecError

WINDOW = 254
"""Tokens, beside the two that mark the ends. Sentence models are trained on no more."""
CACHED_TEXTS = 2**16
_PACKAGES = ("onnxruntime", "tokenizers", "huggingface_hub")

Vector = NDArray[np.float32]


def quantized(vector: Vector) -> bytes:
    """A signed byte for each number. They keep the direction, and not the length."""
    return np.rint(vector * (127 / (np.abs(vector).max() or 1.0))).astype(np.int8).tobytes()


class Encoder:
    """Any thread may use one. A run takes one core, and releases the GIL."""

    def __init__(self, files: ModelFiles) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self.digest = files.digest()
        self._tokenizer = Tokenizer.from_file(str(files.tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._marks: list[int] = self._tokenizer.encode("").ids
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            files.network, options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._cache: OrderedDict[int, bytes] = OrderedDict()
        self._lock = threading.Lock()
        self._run([])  # A network of another kind fails here, and not at the first request.

    def recall(self, text: str) -> bytes | None:
        """`embed`, if it takes no work. The cache keeps hashes, and no text."""
        key = xxhash.xxh3_128_intdigest(text.encode())
        with self._lock:
            if key in self._cache:
                self._cache.move_to_end(key)
            return self._cache.get(key)

    def embed(self, text: str) -> bytes:
        """The text's `quantized` vector."""
        if known := self.recall(text):
            return known
        vector = quantized(np.sum([self._run(window) for window in self._windows(text)], axis=0))
        with self._lock:
            self._cache[xxhash.xxh3_128_intdigest(text.encode())] = vector
            if len(self._cache) > CACHED_TEXTS:
                self._cache.popitem(last=False)
        return vector

    def _windows(self, text: str) -> Iterator[list[int]]:
        tokens = self._tokenizer.encode(text, add_special_tokens=False).ids
        count = max(-(-len(tokens) // WINDOW), 1)
        for window in range(count):
            yield tokens[window * len(tokens) // count : (window + 1) * len(tokens) // count]

    def _run(self, tokens: list[int]) -> Vector:
        """The sum of the tokens' vectors."""
        ids = np.array([[*self._marks[:-1], *tokens, *self._marks[-1:]]], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        states = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        return states.reshape(ids.size, -1).sum(axis=0)


_encoders: dict[str, Encoder] = {}
_loading = threading.Lock()


def loaded_encoder(model: str, digest: str) -> Encoder | None:
    """`load_encoder`, if it takes no work."""
    encoder = _encoders.get(model)
    return encoder if encoder and encoder.digest == digest else None


def load_encoder(model: str, digest: str | None = None) -> Encoder:
    """The process's one encoder for a hub id or folder, or a `SpecError`. It may download."""
    if (encoder := _encoders.get(model)) is None:
        with _loading:
            encoder = _encoders[model] = _encoders.get(model) or _open(model)
    if digest not in (None, encoder.digest):
        _encoders.pop(model, None)  # so that mended files are read anew
        raise SpecError(
            f"`{model}` is not the embedding model that this model began with: its digest is "
            f"{encoder.digest}, not {digest}. To use the original files, {FOLDER_OPTION}",
            POINTER,
        )
    return encoder


def _open(model: str) -> Encoder:
    if not all(map(importlib.util.find_spec, _PACKAGES)):
        detail = "reading texts by meaning needs an extra: pip install 'regretless[text]'"
        raise SpecError(detail, "/features/embed")
    try:
        return Encoder(find_files(model))
    except SpecError:
        raise
    except Exception as error:  # The three libraries' errors have no other base in common.
        cause = str(error).strip().partition("\n")[0][:200]
        detail = f"the embedding model `{model}` cannot be fetched or opened ({cause})"
        raise SpecError(f"{detail}. To use files of your own, {FOLDER_OPTION}", POINTER) from error

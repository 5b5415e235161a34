"""The two files of a sentence-embedding model, from a folder or from the Hugging Face Hub."""

import contextlib
import hashlib
from pathlib import Path
from typing import NamedTuple

from regretless.errors import SpecError

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
POINTER = "/features/embedding_model"

_REVISIONS = {DEFAULT_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9"}
"""The default stays what it is, and once it is downloaded it needs no network."""
_TOKENIZER = "tokenizer.json"
_NETWORKS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
"""In order of preference."""
FOLDER_OPTION = (
    f"set `features.embedding_model` to a folder that holds `{_TOKENIZER}` and `model.onnx` "
    "or `model_quantized.onnx`, which may lie in `onnx/`"
)


class ModelFiles(NamedTuple):
    tokenizer: Path
    network: Path

    def digest(self) -> str:
        """It follows from the contents alone, so a copy in a folder has the same."""
        whole = hashlib.sha256()
        for path in self:
            with path.open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
        return f"sha256:{whole.hexdigest()}"


def find_files(model: str) -> ModelFiles:
    """Those in the folder `model`, or else those of that hub id, which are downloaded once."""
    folder = Path(model)
    if not folder.is_dir():
        return _download(model)
    networks = [folder / name for name in _NETWORKS if (folder / name).is_file()]
    if not networks or not (folder / _TOKENIZER).is_file():
        raise SpecError(f"`{model}` lacks a model's files: {FOLDER_OPTION}", POINTER)
    return ModelFiles(folder / _TOKENIZER, networks[0])


def _download(model: str) -> ModelFiles:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    def fetch(name: str) -> Path:
        return Path(hf_hub_download(model, name, revision=_REVISIONS.get(model)))

    tokenizer = fetch(_TOKENIZER)
    for name in _NETWORKS:
        with contextlib.suppress(RemoteEntryNotFoundError):
            return ModelFiles(tokenizer, fetch(name))
    raise SpecError(f"`{model}` has no ONNX file on the hub: {FOLDER_OPTION}", POINTER)

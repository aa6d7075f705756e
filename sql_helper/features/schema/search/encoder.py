"""Turns texts into vectors with a small ONNX model, and keeps those of a schema on disk. Every call here blocks."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from platformdirs import user_cache_path
from tokenizers import Tokenizer

Vectors = NDArray[np.float32]

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_MODEL_FILES = "onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"
_TOKENIZER_FILE = "tokenizer.json"
_MOST_TOKENS = 128
_BATCH = 16
_TABLE = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL) WITHOUT ROWID"


class Encoder:
    def __init__(self, folder: Path | None) -> None:
        """With no folder, the model comes from the model hub the first time, and from its cache after that."""
        model, tokenizer = _files_in(folder) if folder else (_from_hub(_MODEL_FILES[0]), _from_hub(_TOKENIZER_FILE))
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        self._tokenizer.enable_padding()
        options = onnxruntime.SessionOptions()
        # It shares the machine with the host, and perhaps the database.
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        self._model = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
        with model.open("rb") as file:
            self._digest = hashlib.file_digest(file, "sha256").digest()

    def encode(self, texts: Sequence[str]) -> Vectors:
        """A row of length 1 for each."""
        encodings = self._tokenizer.encode_batch(list(texts))
        mask = np.array([each.attention_mask for each in encodings], dtype=np.int64)
        ids = np.array([each.ids for each in encodings], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        tokens = self._model.run(None, {wanted.name: given[wanted.name] for wanted in self._model.get_inputs()})[0]
        sums = (tokens * mask[:, :, None]).sum(axis=1, dtype=np.float32)
        vectors: Vectors = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        return vectors

    def encode_and_keep(self, texts: Sequence[str], should_stop: Callable[[], bool]) -> Vectors:
        """The file has only digests of the texts. If it cannot be used, they are all encoded again."""
        keys = {text: hashlib.sha256(self._digest + text.encode(errors="replace")).digest()[:16] for text in texts}
        found = _recall(keys)
        # Those of one length go together, since a batch is padded to its longest.
        missing = sorted(keys.keys() - found.keys(), key=len)
        fresh: dict[str, bytes] = {}
        for start in range(0, len(missing), _BATCH):
            if should_stop():
                break
            batch = missing[start : start + _BATCH]
            fresh |= {
                text: vector.astype(np.float16).tobytes()
                for text, vector in zip(batch, self.encode(batch), strict=True)
            }
        _keep({keys[text]: vector for text, vector in fresh.items()})
        if len(fresh) < len(missing):
            raise InterruptedError
        found |= fresh
        joined = np.frombuffer(b"".join(found[text] for text in texts), dtype=np.float16)
        return joined.reshape(len(texts), -1).astype(np.float32)


def _files_in(folder: Path) -> tuple[Path, Path]:
    model = next((folder / name for name in _MODEL_FILES if (folder / name).is_file()), None)
    if not model or not (folder / _TOKENIZER_FILE).is_file():
        raise FileNotFoundError(f"{folder} must hold model.onnx and {_TOKENIZER_FILE}")
    return model, folder / _TOKENIZER_FILE


def _from_hub(name: str) -> Path:
    with suppress(FileNotFoundError):
        return Path(hf_hub_download(_REPOSITORY, name, local_files_only=True))
    return Path(hf_hub_download(_REPOSITORY, name))


def _open() -> sqlite3.Connection:
    connection = sqlite3.connect(user_cache_path("sql-helper", appauthor=False, ensure_exists=True) / "vectors.sqlite")
    connection.execute(_TABLE)
    return connection


def _recall(keys: dict[str, bytes]) -> dict[str, bytes]:
    found = {}
    with suppress(sqlite3.Error, OSError), closing(_open()) as connection:
        for text, key in keys.items():
            for (vector,) in connection.execute("SELECT vector FROM vectors WHERE key = ?", [key]):
                found[text] = vector
    return found


def _keep(vectors: dict[bytes, bytes]) -> None:
    with suppress(sqlite3.Error, OSError), closing(_open()) as connection, connection:
        connection.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", vectors.items())

"""Sentence encoders on onnxruntime: all-MiniLM-L6-v2 by default, or an export like it in a folder."""

import copy
import functools
import hashlib
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mnemolog.eventlog.errors import EncoderError
from mnemolog.projections.columns import Array
from mnemolog.projections.cpus import cpu_count
from mnemolog.projections.hdc.devices import onnx_providers
from mnemolog.workers import hub
from mnemolog.workers.encoding.worker import split_by_length
from mnemolog.workers.media import models

MINILM = "minilm"
_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_MINILM_SHA256 = (
    "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
)
_MODEL_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER_FILE = "tokenizer.json"

_WINDOW_TOKENS = 256
_CHUNK_TOKENS = 96  # in a longer chunk, mean pooling drowns a passage of a few sentences
_OVERLAP_TOKENS = 24
_SECTION_CHARS = 32_768  # a tokenizer takes hundreds of bytes for each character of its input
_ALTERNATIVES = 'Pass encoder="lexical", which needs no model, or encoder="FOLDER" with a copy of the model'


class _Files(NamedTuple):
    model: Path
    tokenizer: Path

    def name(self) -> str:
        """The encoder's identity, which is that of its weights and its tokenizer."""
        digests = tuple(_sha256(path) for path in self)
        return MINILM if digests == _MINILM_SHA256 else f"onnx-{digests[0][:16]}-{digests[1][:8]}"


class _Loaded(NamedTuple):
    session: Any
    tokenizer: Any
    inputs: frozenset[str]
    files: _Files


class OnnxEncoder:
    """Mean-pooled token vectors. Nothing is fetched or loaded until it is needed."""

    def __init__(self, folder: Path | None = None) -> None:
        self._files = None if folder is None else _find(folder)
        self.name = MINILM if self._files is None else self._files.name()
        self._allow_cuda = True
        self._loaded: _Loaded | None = None
        self._lock = threading.Lock()

    @functools.cached_property
    def on_cpu(self) -> "OnnxEncoder":
        twin = copy.copy(self)
        twin._allow_cuda = False
        return twin

    @property
    def huggingface_url(self) -> str:
        return models.HUB + _REPOSITORY if self._files is None else ""

    @property
    def weight_sha(self) -> str:
        return _MINILM_SHA256[0] if self._files is None else _sha256(self._files.model)

    @property
    def d_input(self) -> int:
        return 384 if self.name == MINILM else len(self._encode_one("."))

    def __getstate__(self) -> dict[str, Any]:
        return {"_files": self._files, "name": self.name, "_allow_cuda": self._allow_cuda}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _loaded=None, _lock=threading.Lock())

    @property
    def files(self) -> _Files:
        """The model and its tokenizer, which are fetched if need be."""
        return self._files or _fetch()

    def load(self) -> _Loaded:
        with self._lock:
            if self._loaded is None:
                files = self.files
                if files.name() != self.name:
                    raise EncoderError(
                        f"{files.model} is damaged or has changed; delete it and fetch it again"
                    )
                self._loaded = _start(files, self._allow_cuda)
            return self._loaded

    def split(self, text: str) -> list[str]:
        return split_by_tokens(text, lambda: self.load().tokenizer)

    def encode(self, texts: Sequence[str]) -> Array:
        # One text to a call: a quantized model's output depends on the other texts in its batch.
        return side_by_side(self._encode_one, texts)

    def _encode_one(self, text: str) -> Array:
        session, tokenizer, inputs, _ = self.load()
        ids = token_ids(tokenizer, text, _WINDOW_TOKENS)[None]
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return pooled(session.run(None, {name: feed[name] for name in inputs})[0][0])


def split_by_tokens(text: str, tokenizer: Callable[[], Any]) -> list[str]:
    """Overlapping chunks of equal length. A short text needs no tokenizer."""
    if len(text.encode()) <= _CHUNK_TOKENS:
        return [text]
    sections = split_by_length(text, _SECTION_CHARS)
    return [chunk for section in sections for chunk in _split_section(section, tokenizer())]


def _split_section(text: str, tokenizer: Any) -> list[str]:
    offsets = tokenizer.encode(text, add_special_tokens=False).offsets
    stride = len(offsets) - _OVERLAP_TOKENS
    count = -(-stride // (_CHUNK_TOKENS - _OVERLAP_TOKENS))
    if count <= 1:
        return [text]
    starts = [stride * index // count for index in range(count + 1)]
    return [
        text[offsets[starts[i]][0] : offsets[starts[i + 1] + _OVERLAP_TOKENS - 1][1]] for i in range(count)
    ]


def side_by_side(run: Callable[[str], Array], texts: Sequence[str]) -> Array:
    """The results of a model that takes one core, stacked."""
    if len(texts) == 1:
        return run(texts[0])[None]
    with ThreadPoolExecutor(cpu_count(), thread_name_prefix="mnemolog-onnx") as pool:
        return np.stack(list(pool.map(run, texts)))


def token_ids(tokenizer: Any, text: str, window: int) -> Array:
    tokens = tokenizer.encode(text).ids
    return np.array(tokens if len(tokens) <= window else tokens[: window - 1] + tokens[-1:], np.int64)


def pooled(output: Array) -> Array:
    vector: Array = output.mean(axis=0) if output.ndim == 2 else output
    return vector / (np.linalg.norm(vector) or 1.0)


def _sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise EncoderError(f"cannot read {path}: {error.strerror}. {_ALTERNATIVES}") from error


def _find(folder: Path) -> _Files:
    folder = folder.expanduser().absolute()
    model = next((folder / name for name in _MODEL_FILES if (folder / name).is_file()), None)
    if model is None or not (folder / _TOKENIZER_FILE).is_file():
        raise EncoderError(
            f"{folder} holds no model: it needs {_TOKENIZER_FILE} and one of {', '.join(_MODEL_FILES)}. "
            f"{_ALTERNATIVES}"
        )
    return _Files(model, folder / _TOKENIZER_FILE)


def _fetch() -> _Files:
    names = _MODEL_FILES[0], _TOKENIZER_FILE
    return _Files(*(hub.fetch(_REPOSITORY, _REVISION, name, _ALTERNATIVES) for name in names))


def session_of(model: str | bytes, providers: list[Any]) -> Any:
    """An ONNX Runtime session for a model's path, or for its bytes."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # texts run side by side instead, which scales better
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=providers)


def _start(files: _Files, allow_cuda: bool) -> _Loaded:
    try:
        session = session_of(str(files.model), onnx_providers(allow_cuda))
        tokenizer = models.tokenizer(files.tokenizer)
    except Exception as error:
        raise EncoderError(f"cannot load the model {files.model}: {error}. {_ALTERNATIVES}") from error
    return _Loaded(session, tokenizer, frozenset(given.name for given in session.get_inputs()), files)

"""Counting tokens: from what a user passes as `tokenizer=` to a function of a text."""

import functools
import hashlib
import os
from collections.abc import Callable, Sized
from numbers import Integral
from pathlib import Path
from typing import Any

from mnemolog.eventlog.errors import EncoderError, InvalidInputError
from mnemolog.workers import hub

Count = Callable[[str], int]

BYTES = "bytes"
# A byte-level BPE, as chat models have. The encoder's own WordPiece would not do: it counts no white
# space, and a long unknown word as one token.
_REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
_REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
_SHA256 = "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c"
_FILE = "tokenizer.json"
_ALTERNATIVES = (
    f'Pass tokenizer="{BYTES}", which needs no file and counts a token for each byte, or the path of a '
    f"{_FILE}, or a function"
)


def counter(option: Any) -> Count:
    """None is the default, which is fetched at its first use and not before."""
    if option is None:
        return lambda text: len(_default().encode(text, add_special_tokens=False))
    if isinstance(option, str) and option == BYTES:
        return lambda text: len(text.encode())
    if isinstance(option, str | os.PathLike):
        path = Path(option).expanduser().absolute()
        tokenizer = _load(path / _FILE if path.is_dir() else path)
        return lambda text: len(tokenizer.encode(text, add_special_tokens=False))
    if not callable(function := getattr(option, "encode", option)) or isinstance(option, bytes):
        raise InvalidInputError(
            f'tokenizer must be "{BYTES}", a path, a function or an object with `encode`, '
            f"not {type(option).__name__}"
        )
    if getattr(option, "truncation", None):
        raise InvalidInputError(
            "the tokenizer cuts long texts short, so it would undercount; call no_truncation()"
        )
    return functools.partial(_counted, function)


def plain(tokenizer: Any) -> Any:
    """The tokenizer with no padding or truncation, and no cache of words, which would outlive a purge."""
    from tokenizers.models import BPE, Unigram

    tokenizer.no_padding()
    tokenizer.no_truncation()
    if isinstance(tokenizer.model, BPE | Unigram):
        tokenizer.model._resize_cache(0)
    return tokenizer


def _counted(function: Callable[[str], Any], text: str) -> int:
    try:
        result = function(text)
    except Exception as error:
        raise InvalidInputError(f"the tokenizer failed: {type(error).__name__}") from error
    if isinstance(result, Integral) and not isinstance(result, bool) and int(result) >= 0:
        return int(result)
    if isinstance(result, Sized) and not isinstance(result, str) and not hasattr(result, "keys"):
        return len(result)
    raise InvalidInputError(f"the tokenizer must return a count or a list of tokens, not {result!r:.60}")


@functools.lru_cache(8)
def _load(path: Path) -> Any:
    from tokenizers import Tokenizer

    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:
        raise EncoderError(f"cannot load the tokenizer {path}: {error}. {_ALTERNATIVES}") from error
    tokenizer.encode_special_tokens = True  # in stored text they are only characters
    return plain(tokenizer)


@functools.cache
def _default() -> Any:
    path = hub.fetch(_REPOSITORY, _REVISION, _FILE, _ALTERNATIVES)
    if hashlib.sha256(path.read_bytes()).hexdigest() != _SHA256:
        raise EncoderError(f"{path} is damaged or has changed; delete it and fetch it again")
    return _load(path)

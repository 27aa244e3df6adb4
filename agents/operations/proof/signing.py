"""Ed25519 keys in PEM files, and signatures over a JSON document."""

import json
import os
from hashlib import sha256
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.operations import files

_MAX_KEY_BYTES = 1 << 16


def create_audit_key(path: files.FilePath) -> Path:
    """Write a new private key that only its owner can read. Returns the public key's path, `PATH.pub`."""
    private = files.path_of(path, "the key")
    public = Path(f"{private}.pub")
    for taken in filter(os.path.lexists, (private, public)):
        raise InvalidInputError(f"{taken} exists, and a key is never overwritten")
    key = Ed25519PrivateKey.generate()
    with files.writing(private, files.PRIVATE, replace=False) as file:
        file.write(key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption()))
    with files.writing(public, files.PUBLIC, replace=False) as file:
        file.write(key.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo))
    return public


def private_key(path: Path) -> Ed25519PrivateKey:
    data = _read(path)
    try:
        key = pem.load_pem_private_key(data, None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise InvalidInputError(f"{path} is not an Ed25519 private key in PEM form, without a passphrase")
    return key


def public_key(path: Path) -> Ed25519PublicKey:
    data = _read(path)
    try:
        key = pem.load_pem_public_key(data)
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise InvalidInputError(f"{path} is not an Ed25519 public key in PEM form")
    return key


def signature(document: dict[str, Any], key: Ed25519PrivateKey) -> dict[str, str]:
    """The signature. It has only the key's fingerprint, so a checker must bring a key it trusts."""
    value = key.sign(_signed_bytes(document)).hex()
    return {"algorithm": "Ed25519", "key_sha256": _fingerprint(key.public_key()), "value": value}


def is_signed_by(document: dict[str, Any], key: Ed25519PublicKey) -> bool:
    match document["signature"]:
        case {"algorithm": "Ed25519", "key_sha256": named, "value": str(value), **rest} if not rest:
            try:
                key.verify(bytes.fromhex(value), _signed_bytes(document))
            except (InvalidSignature, ValueError):
                return False
            return bool(named == _fingerprint(key))
    return False


def _fingerprint(key: Ed25519PublicKey) -> str:
    return sha256(key.public_bytes_raw()).hexdigest()


def _signed_bytes(document: dict[str, Any]) -> bytes:
    fields = {name: value for name, value in document.items() if name != "signature"}
    return json.dumps(fields, sort_keys=True, separators=(",", ":")).encode()


def _read(path: Path) -> bytes:
    with files.reading(path) as file:
        return file.read(_MAX_KEY_BYTES)

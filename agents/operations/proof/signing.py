"""Ed25519 keys in PEM files, and signatures over a JSON document."""

from hashlib import sha256
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from mnemolog.actors.config import Config
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.store import Store
from mnemolog.operations import files
from mnemolog.operations.proof.verifier import canonical

PrivateKey = Ed25519PrivateKey
_MAX_KEY_BYTES = 1 << 16


def create_audit_key(path: files.FilePath) -> Path:
    """Write a new private key that only its owner can read. Returns the public key's path, `PATH.pub`."""
    private = files.unused(files.path_of(path, "the key"), "a key")
    public = files.unused(f"{private}.pub", "a key")
    key = Ed25519PrivateKey.generate()
    with files.writing(private, files.PRIVATE, replace=False) as file:
        file.write(key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption()))
    with files.writing(public, files.PUBLIC, replace=False) as file:
        file.write(key.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo))
    return public


def configured_key(store: Store, config: Config) -> Ed25519PrivateKey | None:
    if config.audit_key is not None:
        return private_key(files.outside(store, config.audit_key, "the private key"))
    if config.enable_signed_audit:
        raise InvalidInputError("enable_signed_audit needs audit_key; create_audit_key makes one")
    return None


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


def problem_with(document: dict[str, Any], key_path: object, name: str) -> str | None:
    """Why the document is not signed with that public key. Only an unsigned one needs no key."""
    if key_path is None:
        if document["signature"] is not None:
            raise InvalidInputError(f"{name} is signed; give the public key that you trust")
        return None
    if document["signature"] is None:
        return f"{name} is not signed"
    if not _is_signed_by(document, public_key(files.path_of(key_path, "the public key"))):
        return f"{name} was changed, or signed with another key"
    return None


def _is_signed_by(document: dict[str, Any], key: Ed25519PublicKey) -> bool:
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
    return canonical(fields)


def _read(path: Path) -> bytes:
    with files.reading(path) as file:
        return file.read(_MAX_KEY_BYTES)

"""Receipts: what opens an unlearn's commitment to its target. The store keeps only the commitment."""

import json
import re
from dataclasses import asdict, dataclass, field
from typing import Any

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.operations import files
from mnemolog.operations.proof import verifier

SALT_BYTES = 32
_SALT = re.compile(f"[0-9a-f]{{{2 * SALT_BYTES}}}")


@dataclass(frozen=True, slots=True)
class Receipt:
    """The requester's proof of what an unlearn was for. It names the target, and cannot be made again."""

    audit_id: int
    kind: str  # the target's, or "person" or "topic" for a privacy request
    value: Any = field(repr=False)
    salt: str = field(repr=False)

    @property
    def commitment(self) -> str:
        """The salted hash of the target, as the certificate has it."""
        return verifier.commitment(self.salt, self.kind, self.value)

    def to_json(self) -> str:
        """The receipt as the JSON text that `check_audit` and the verifier read."""
        return json.dumps(read(self), indent=2) + "\n"

    def save(self, path: files.FilePath) -> None:
        """Write it to a new file that only its owner can read."""
        with files.writing(files.unused(path, "a receipt"), files.PRIVATE, replace=False) as file:
            file.write(self.to_json().encode())


def read(receipt: object) -> dict[str, Any]:
    """The fields of a `Receipt`, or of one in a file."""
    if isinstance(receipt, Receipt):
        return {"format": verifier.RECEIPT_FORMAT, **asdict(receipt)}
    match document := files.read_json(path := files.path_of(receipt, "the receipt")):
        case {
            "format": verifier.RECEIPT_FORMAT,
            "audit_id": int(),
            "kind": str(),
            "value": _,
            "salt": str(salt),
        } if _SALT.fullmatch(salt):
            return dict(document)
    raise InvalidInputError(f"{path} is not a receipt in JSON, as an unlearn gives it")

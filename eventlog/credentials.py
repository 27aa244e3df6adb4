"""Keeping credentials out of what is printed or serialised."""

import re
from collections import UserDict
from collections.abc import Mapping
from typing import Any

HIDDEN = "(hidden)"
_SECRET_NAME = re.compile(r"secret|token|key|password|sas", re.IGNORECASE)
_REFERENCE_NAME = re.compile(r"_(id|file|path|url|enabled)$", re.IGNORECASE)  # such as `sse_kms_key_id`
_AFTER_SCHEME = re.compile(r"""(?<=://)[^\s'"]+""")


def is_credential(name: str, value: object) -> bool:
    """Whether a storage option is secret: by its name, or as a URL with a password or a query."""
    if isinstance(value, bool):
        return False
    if _SECRET_NAME.search(name) and not _REFERENCE_NAME.search(name):
        return True
    return not isinstance(value, str) or "@" in value or "?" in value


def redacted(options: object) -> dict[str, Any] | str:
    """Storage options with each credential replaced. What is not a mapping is hidden whole."""
    if not isinstance(options, Mapping):
        return HIDDEN
    return {name: HIDDEN if is_credential(str(name), value) else value for name, value in options.items()}


class StorageOptions(UserDict[str, Any]):
    """A copy of storage options that works like a dict. It is none, or `json` would spell it out."""

    def __repr__(self) -> str:
        return repr(redacted(self))


def without_url_credentials(text: str) -> str:
    """A message in which each URL's login and query are hidden."""
    return _AFTER_SCHEME.sub(_without_credentials, text)


def _without_credentials(url: re.Match[str]) -> str:
    address, _, query = url[0].partition("?")
    login, _, rest = address.rpartition("@")  # a key may have a slash in it
    return (f"{HIDDEN}@" if login else "") + rest + (f"?{HIDDEN}" if query else "")

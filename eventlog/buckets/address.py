"""A bucket's URL, and the options for reaching it. Any value may be a secret, so no message quotes one."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from mnemolog.eventlog.errors import InvalidInputError

STORE_CLASSES = {"s3": "S3Store", "gs": "GCSStore", "az": "AzureStore"}  # obstore's, by scheme
_BUCKET = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)
_FOLDER = re.compile(r"(?!\.\.?$)[\w.=+,()-]+", re.ASCII)  # what no provider or client escapes
_ENDPOINT = re.compile(r"https?://[\w.\[\]:-]+(/[\w./-]*)?", re.ASCII)
_ENDPOINT_OPTIONS = ("endpoint", "endpoint_url", "aws_endpoint", "aws_endpoint_url", "base_url")
_ENDPOINT_VARIABLES = {
    "s3": ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"),
    "gs": ("GOOGLE_BASE_URL",),
    "az": ("AZURE_STORAGE_ENDPOINT", "AZURE_ENDPOINT"),
}
_HTTP_OPTIONS = frozenset(
    {
        "allow_http",
        "allow_invalid_certificates",
        "connect_timeout",
        "proxy_ca_certificate",
        "proxy_excludes",
        "proxy_url",
        "read_timeout",
        "root_certificate",
        "timeout",
    }
)
_ALLOW_VERSIONING = "allow_versioning"
_DEFAULT_TIMEOUT = "30s"
_NO_TIMEOUT = "30days"  # obstore cannot turn its limit on a whole transfer off


@dataclass(frozen=True, slots=True)
class Address:
    scheme: str
    bucket: str
    prefix: str
    options: Mapping[str, str | bool] = field(repr=False)

    @classmethod
    def parse(cls, url: str, options: object) -> Self:
        scheme, _, rest = url.partition("://")
        if (scheme := scheme.lower()) not in STORE_CLASSES:
            raise InvalidInputError("a store is a folder, or a URL that starts with s3://, gs:// or az://")
        bucket, *folders = rest.rstrip("/").split("/")
        if not _BUCKET.fullmatch(bucket) or not all(map(_FOLDER.fullmatch, folders)):
            raise InvalidInputError(
                f"a store's URL is {scheme}://BUCKET/PREFIX, made of letters, digits and . _ - = + , ( ); "
                "an endpoint and credentials go in storage_options or the environment"
            )
        return cls(scheme, bucket, "/".join(folders), checked_options(options))

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.bucket}/{self.prefix}".rstrip("/")

    @property
    def allows_versioning(self) -> bool:
        return self.options.get(_ALLOW_VERSIONING) in (True, "true")

    def client_arguments(self, timeouts: int = 1) -> dict[str, Any]:
        """For obstore's constructor, which adds what this process's environment says.

        The client waits `timeouts` times the timeout for a reply to begin, and as long for each piece of it.
        """
        http = {name: value for name, value in self.options.items() if name in _HTTP_OPTIONS}
        config = {name: self.options[name] for name in self.options.keys() - {*http, _ALLOW_VERSIONING}}
        wait = http.get("read_timeout", http.get("timeout", _DEFAULT_TIMEOUT))
        # obstore adds up the parts of a duration.
        http.update(timeout=_NO_TIMEOUT, read_timeout=" ".join([str(wait)] * timeouts))
        if self._endpoint().startswith("http://"):
            http.setdefault("allow_http", True)
        return {"prefix": self.prefix or None, "config": config, "client_options": http}

    def _endpoint(self) -> str:
        given = {name: str(self.options[name]) for name in _ENDPOINT_OPTIONS if name in self.options}
        ambient = {name: os.environ[name] for name in _ENDPOINT_VARIABLES[self.scheme] if name in os.environ}
        for name, endpoint in (given or ambient).items():
            if not _ENDPOINT.fullmatch(endpoint):
                raise InvalidInputError(f"{name} must look like https://HOST or http://HOST:PORT")
            # obstore lets this variable outrank the option, and would send the data elsewhere.
            if ambient.get("AWS_ENDPOINT_URL_S3", endpoint) != endpoint:
                raise InvalidInputError(f"AWS_ENDPOINT_URL_S3 and storage_options' {name} differ; drop one")
            return endpoint
        return ""


def checked_options(options: object) -> dict[str, str | bool]:
    if options is None:
        return {}
    if not isinstance(options, Mapping) or not all(isinstance(name, str) for name in options):
        raise InvalidInputError("storage_options must be a dict with names as its keys")
    for name, value in options.items():
        if not isinstance(value, str | bool):
            raise InvalidInputError(
                f"storage option {name!r:.60} must be text or a bool, not {type(value).__name__}"
            )
    return {name.lower(): value for name, value in options.items()}

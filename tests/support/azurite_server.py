"""Azurite, Microsoft's emulator of Azure Blob Storage: on loopback, in memory, and with a dummy key."""

import base64
import contextlib
import hmac
import http.client
import itertools
import os
import shutil
from email.utils import formatdate

from server_process import free_port, serving

ABSENT = "needs the `azurite-blob` program on PATH; npm has it as azurite"
_ACCOUNT, _KEY = "dummyaccount", b"dummy-account-key"
_ENCODED_KEY = base64.b64encode(_KEY).decode()
_STANDARD_HEADERS = 11  # a signature has a line for each, and these requests send none


def is_installed():
    return shutil.which("azurite-blob") is not None


class Azurite:
    def __init__(self, port):
        self.port = port
        self._numbers = itertools.count()

    @property
    def options(self):
        """As `storage_options`. Given a key, a client never looks for instance credentials."""
        return {
            "endpoint": f"http://127.0.0.1:{self.port}/{_ACCOUNT}",
            "account_name": _ACCOUNT,
            "account_key": _ENCODED_KEY,
        }

    def container(self):
        """Make an empty container, and return its URL. Signed here, since obstore has no such call."""
        name = f"container-{next(self._numbers)}"
        headers = {"x-ms-date": formatdate(usegmt=True), "x-ms-version": "2023-11-03"}
        lines = ["PUT", *[""] * _STANDARD_HEADERS, *map(":".join, headers.items())]
        text = "\n".join([*lines, f"/{_ACCOUNT}/{_ACCOUNT}/{name}", "restype:container"])
        signature = base64.b64encode(hmac.digest(_KEY, text.encode(), "sha256")).decode()
        headers["authorization"] = f"SharedKey {_ACCOUNT}:{signature}"
        if (status := self._request("PUT", f"{name}?restype=container", headers)) != 201:
            raise RuntimeError(f"Azurite answered {status}")
        return f"az://{name}"

    def is_ready(self):
        with contextlib.suppress(OSError, http.client.HTTPException):
            return self._request("GET", "?comp=list", {}) < 500
        return False

    def _request(self, method, path, headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request(method, f"/{_ACCOUNT}/{path}", headers=headers)
            return connection.getresponse().status


@contextlib.contextmanager
def running(folder):
    """Serve for the length of the block, with telemetry off. Its output goes into `folder`."""
    server = Azurite(free_port())
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "AZURITE_ACCOUNTS": f"{_ACCOUNT}:{_ENCODED_KEY}",
    }
    command = ["azurite-blob", "--disableTelemetry", "--inMemoryPersistence", "--silent"]
    command += ["--blobHost", "127.0.0.1", "--blobPort", str(server.port)]
    with serving(command, environment, folder / "azurite.log", server.is_ready):
        yield server

"""A real MinIO on loopback, with dummy keys, for the tests and the benchmarks.

with minio_server.running(folder) as server:
    Memory.open(server.bucket(), storage_options=server.options)
"""

import contextlib
import hashlib
import hmac
import http.client
import itertools
import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

from server_process import free_port, serving

ABSENT = "needs the `minio` program on PATH; conda-forge has it as minio-server"
ACCESS_KEY, SECRET_KEY, REGION = "dummy-access-key", "dummy-secret-key", "us-east-1"
_VERSIONING = b"<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>"


def is_installed():
    return shutil.which("minio") is not None


class Minio:
    def __init__(self, port, folder, host="127.0.0.1"):
        self.host, self.port, self.folder = host, port, folder
        self._numbers = itertools.count()

    @property
    def options(self):
        """As `storage_options`. Given keys, a client never looks for instance credentials."""
        return {
            "endpoint": f"http://{self.host}:{self.port}",
            "access_key_id": ACCESS_KEY,
            "secret_access_key": SECRET_KEY,
            "region": REGION,
        }

    @property
    def environment(self):
        """The same, as environment variables."""
        return {f"AWS_{name.upper()}": value for name, value in self.options.items()}

    def bucket(self):
        """Make an empty bucket, and return its URL."""
        name = f"bucket-{next(self._numbers)}"
        self._put(name)
        return f"s3://{name}"

    def turn_versioning_on(self, url):
        self._put(url.split("/")[2], "versioning=", _VERSIONING)

    def is_ready(self):
        with contextlib.suppress(OSError, http.client.HTTPException):
            return self._request("GET", "")[0] == 200
        return False

    def _put(self, bucket, query="", body=b""):
        status, reply = self._request("PUT", bucket, query, body)
        if status != 200:
            raise RuntimeError(f"MinIO answered {status}: {reply!r}")

    def _request(self, method, bucket, query="", body=b""):
        """Signed with AWS Signature Version 4, since obstore has no calls for buckets."""
        stamp, digest = datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ"), hashlib.sha256(body).hexdigest()
        headers = {"host": f"127.0.0.1:{self.port}", "x-amz-content-sha256": digest, "x-amz-date": stamp}
        signed, scope = ";".join(headers), f"{stamp[:8]}/{REGION}/s3/aws4_request"
        lines = [method, f"/{bucket}", query, *map(":".join, headers.items()), "", signed, digest]
        text = f"AWS4-HMAC-SHA256\n{stamp}\n{scope}\n" + hashlib.sha256("\n".join(lines).encode()).hexdigest()
        key = f"AWS4{SECRET_KEY}".encode()
        for part in (*scope.split("/"), text):
            key = hmac.digest(key, part.encode(), "sha256")
        headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={ACCESS_KEY}/{scope}, SignedHeaders={signed}, Signature={key.hex()}"
        )
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request(method, f"/{bucket}?{query}", body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read()


def command(address, folder):
    """With its environment. It has no console, and checks for no update."""
    environment = {
        "MINIO_ROOT_USER": ACCESS_KEY,
        "MINIO_ROOT_PASSWORD": SECRET_KEY,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
    }
    return ["minio", "server", "--quiet", "--address", address, folder], environment


@contextlib.contextmanager
def running(folder):
    """Serve from `folder` for the length of the block."""
    folder = Path(folder)
    (folder / "data").mkdir(parents=True)
    server = Minio(free_port(), folder / "data")
    program, settings = command(f"127.0.0.1:{server.port}", server.folder)
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), **settings}
    with serving(program, environment, folder / "minio.log", server.is_ready):
        yield server

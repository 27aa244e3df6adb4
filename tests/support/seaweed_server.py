"""The S3 server of deploy/compose.yaml, with that file's command and health check, on ports of loopback."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import yaml
from minio_server import ACCESS_KEY, SECRET_KEY, Minio
from server_process import free_port, serving

ABSENT = "needs `curl`, and the `weed` program on PATH; conda-forge has it as seaweedfs"
_COMPOSE = Path(__file__).parents[2] / "deploy" / "compose.yaml"


def is_installed():
    return bool(shutil.which("weed") and shutil.which("curl"))


@contextlib.contextmanager
def running(folder):
    """It has one bucket, s3://mnemolog."""
    service, server = yaml.safe_load(_COMPOSE.read_text())["services"]["s3"], Minio(free_port(), folder)
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
    }
    others = [f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
    ports = [f"-s3.port={server.port}", *(f"-{name}={free_port()}" for name in (*others, "s3.port.grpc"))]
    # The image's entry point adds the first two.
    command = [
        "weed",
        *service["command"],
        f"-dir={folder}",
        "-volume.max=0",
        "-s3.ip.bind=127.0.0.1",
        *ports,
    ]
    check = service["healthcheck"]["test"][1].replace("$$", "$").replace(":8333", f":{server.port}")

    def is_healthy():
        return subprocess.run(["sh", "-c", check], env=environment, capture_output=True).returncode == 0

    with serving(command, environment, Path(folder, "weed.log"), is_healthy):
        assert is_healthy(), "the check must pass again, now that the bucket is there"
        yield server

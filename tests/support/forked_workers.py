"""Starts Ray's workers as forks of one process that has done the imports.

The tests start about a hundred actors, and each would spend seconds on importing Ray and Mnemolog. A forked
one is still a process of its own, which has never seen a store. `first_start` in test_ray.py and the drills
between hosts start theirs as a user's Ray does.

Ray runs this file in place of its setup_worker.py. The first run becomes the server, and later ones ask it.
"""

import argparse
import fcntl
import gc
import importlib
import json
import os
import runpy
import signal
import socket
import sys
import zlib

_PRELOADED = ("ray", "mnemolog.exports", "mnemolog.actors.runtimes.ray_runtime", "numba")


def install():
    """For the Ray that this process starts next."""
    from ray._private import ray_constants

    ray_constants.SETUP_WORKER_FILENAME = __file__


def main():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--serialized-runtime-env-context", dest="context", default="{}")
    parser.add_argument("--language")
    options, command = parser.parse_known_args()
    os.environ.update(json.loads(options.context).get("env_vars", {}))
    sys.path[0] = os.path.dirname(command[0])
    raylet = next(one.partition("=")[2] for one in command if one.startswith("--raylet-name="))
    address = f"{raylet}-{zlib.crc32(options.context.encode()):x}"

    asking, server = socket.socket(socket.AF_UNIX), None
    with open(f"{address}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not os.path.exists(address):
            server = socket.socket(socket.AF_UNIX)
            server.bind(address)
            os.chmod(address, 0o600)
            server.listen()
        asking.connect(address)
    asking.sendall(json.dumps([command, dict(os.environ)]).encode() + b"\n")
    if server is None:
        asking.recv(1)  # until the worker has ended
    else:
        _work(_fork_for_each_request(server))


def _fork_for_each_request(server):
    """Returns in each child. The server ends with the raylet."""
    raylet = os.getppid()
    for module in _PRELOADED:
        importlib.import_module(module)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that a worker that has ended leaves no zombie
    server.settimeout(1)
    while os.getppid() == raylet:
        try:
            connection, _ = server.accept()
        except TimeoutError:
            continue
        if os.fork() == 0:
            server.close()
            return connection
        connection.close()
    sys.exit()


def _work(connection):
    os.setpgid(0, 0)  # Ray kills a worker's whole process group
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    sys.argv, environment = json.loads(connection.makefile().readline())
    os.environ.update(environment)
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()

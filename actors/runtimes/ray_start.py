"""The one place that starts Ray.

Left to itself, a local Ray listens on every interface and asks cloud metadata addresses where it is,
even with usage statistics off. The cluster started here stays on loopback and contacts nothing.
"""

import atexit
import contextlib
import functools
import logging
import os
import secrets
import shutil
import site
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path

from mnemolog.eventlog import diagnostics
from mnemolog.eventlog.errors import ClusterError

_LOOPBACK_ONLY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
}
_starting = threading.Lock()
_own_nodes: set[str] = set()


def ensure_ray(address: str | None = None) -> None:
    """Use the caller's Ray if it is initialised, else join `address`, else start one on loopback.

    A cluster started here serves every store of the process, and ends with the process.
    """
    import ray

    with _starting:
        if ray.is_initialized():
            if address not in (None, "local") and started_here():
                raise ClusterError(f"cannot join Ray at {address}: this process has started a Ray of its own")
            return
        # Forwarded worker output would go to stdout, which belongs to the caller.
        _keep_off_stdout()
        try:
            if address not in (None, "local"):
                ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
                return
            diagnostics.info("starting_ray")
            workers_see = {"HOME": str(Path.home())}
            with loopback_environment():
                _on_a_lasting_thread(
                    ray.init,
                    address="local",
                    include_dashboard=False,
                    log_to_driver=False,
                    logging_level=logging.ERROR,
                    runtime_env={"env_vars": workers_see},
                )
            _own_nodes.add(ray.get_runtime_context().get_node_id())
        except Exception as error:
            action = "start Ray" if address is None else f"reach Ray at {address}"
            raise ClusterError(f"cannot {action}: {error}") from error


def _on_a_lasting_thread(function: Callable[..., object], **options: object) -> None:
    """Linux kills Ray's processes when the thread that started them ends, as one of an executor's does."""
    if threading.current_thread() is threading.main_thread():
        function(**options)
        return
    outcome: Future[object] = Future()

    def run() -> None:
        try:
            outcome.set_result(function(**options))
        except BaseException as error:
            outcome.set_exception(error)
        else:
            threading.Event().wait()

    threading.Thread(target=run, name="mnemolog-ray-parent", daemon=True).start()
    outcome.result()


def started_here() -> bool:
    """Whether the Ray in use is one that `ensure_ray` started, so that no node will ever join it."""
    import ray

    return ray.get_runtime_context().get_node_id() in _own_nodes


def summary(error: Exception) -> str:
    """Ray's errors carry whole tracebacks; their last line has the cause."""
    return (str(error).strip().splitlines() or [type(error).__name__])[-1]


@functools.cache
def _keep_off_stdout() -> None:
    """Ray prints its notices of dead workers to stdout, whatever `log_to_driver` says."""
    from ray._private import worker

    original = worker.print_to_stdstream
    worker.print_to_stdstream = lambda data, *args, **options: original(
        {**data, "is_err": True}, *args, **options
    )


@contextlib.contextmanager
def loopback_environment() -> Iterator[None]:
    """Ray processes that start in this block keep to loopback. The environment is put back after it."""
    from ray._private import ray_constants

    # Ray skips its metadata requests if it finds this file in its home.
    home = tempfile.mkdtemp(prefix="mnemolog-ray-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")
    changes = {**_LOOPBACK_ONLY, "HOME": home, "PYTHONUSERBASE": site.getuserbase()}
    if not {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} & os.environ.keys():
        # By default the token lies in the home folder, which the workers don't share with the rest.
        token = Path(home, "auth_token")
        token.write_text(secrets.token_hex(32))
        changes["RAY_AUTH_TOKEN_PATH"] = str(token)
    before = dict(os.environ)
    os.environ.update(changes)
    # Ray reads the first variable when it is imported, which the caller may have done long ago.
    ray_constants.ENABLE_RAY_CLUSTER = False
    try:
        yield
    finally:
        for name in changes:
            if name in before:
                os.environ[name] = before[name]
            else:
                del os.environ[name]

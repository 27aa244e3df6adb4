import contextlib

import pytest

pytest.importorskip("fastapi", reason="needs the server extra")

from served import in_process


@pytest.fixture
def serve(open_local):
    """Serves a store with some `Settings`, until the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda memory=None, **settings: stack.enter_context(
            in_process(memory or open_local(partitions=2), **settings)
        )


@pytest.fixture
def server(serve):
    return serve()

import pytest
from memory_storage import MemoryStorage


@pytest.fixture
def storage():
    return MemoryStorage()


@pytest.fixture
def files(storage):
    return storage.disk.files

import pytest
from made_brains import planted


@pytest.fixture
def movie(tmp_path):
    return planted(tmp_path / "tale")

import pytest
from huggingface_hub import constants

pytest.importorskip("av", reason="the multimodal extra is not installed")
from toy_media import toy_encoders


@pytest.fixture(autouse=True)
def own_probe_cache(request, tmp_path_factory, monkeypatch):
    if not request.node.get_closest_marker("large_models"):
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path_factory.getbasetemp() / "assets"))


@pytest.fixture
def models(tmp_path):
    return tmp_path / "models"


@pytest.fixture
def open_media(open_local, models):
    """As `open_local`, with toy encoders of video and sound."""
    encoders = {**toy_encoders(models), "text_encoder": None, "encode_wait": 120}
    return lambda name="store", **options: open_local(name, **{**encoders, **options})


@pytest.fixture
def db(open_media):
    return open_media()

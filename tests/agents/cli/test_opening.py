"""How a command opens its store."""

from mnemolog import Config
from mnemolog.cli.opening import opened
from mnemolog.cli.options import Common


def test_the_config_flag_takes_the_place_of_the_environments_file(tmp_path, monkeypatch):
    (tmp_path / "ambient.toml").write_text("track_access = false")
    (tmp_path / "named.toml").write_text('encoder = "lexical"')
    monkeypatch.setenv("MNEMOLOG_CONFIG", str(tmp_path / "ambient.toml"))
    with opened(str(tmp_path / "store"), Common(config_file=str(tmp_path / "named.toml")), create=True) as db:
        assert db.admin.info().config.track_access is Config().track_access is True

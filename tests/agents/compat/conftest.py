import pytest

from mnemolog.compat.cogdb import CogDBConfig, CognitiveDB


@pytest.fixture
def cogdb(tmp_path, clock):
    """Opens one lexical store, as often as asked, with a token for each word."""
    opened = []

    def open_(options=(), **fields):
        config = CogDBConfig(**{"db_path": tmp_path / "store", "embedding_model": "lexical", **fields})
        opened.append(CognitiveDB(config, clock=clock, tokenizer=str.split, **dict(options)))
        return opened[-1]

    yield open_
    for db in opened:
        db.close()

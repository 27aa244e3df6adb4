"""Caches of users' text are bounded in bytes, and don't outlive a purge."""

import re
import subprocess
import sys
import tracemalloc

import numpy as np
import regex

from mnemolog import Memory, UnlearnTarget
from mnemolog.projections import caches
from mnemolog.projections.search.terms import terms
from mnemolog.projections.semantic.triples import filler


class Lengths:
    name = "lengths"

    def encode(self, texts):
        return np.array([[len(text), 1.0, 2.0] for text in texts])


def holders(word):
    tables = [*caches._CACHES.values(), re._cache, regex._main._cache, regex._main._locale_sensitive]
    return sum(any(word in repr(key).lower() for key in list(table)) for table in tables)


def remember(db):
    db.observe("Zyxwana lives in Cork.", source="chat")
    assert db.recall("where is Zyxwana").matches
    filler("zyxwana")
    assert holders("zyxwana") >= 3


def test_a_purge_empties_the_caches(tmp_path):
    with Memory.open(tmp_path, runtime="local", encoder=Lengths()) as db:
        remember(db)
        db.purge(db.unlearn(UnlearnTarget.concept("Zyxwana"), "asked").audit_id)
        assert not db.recall("Cork").matches
        assert holders("zyxwana") == 0


def test_a_purge_leaves_no_pattern_of_an_address_or_an_alias(tmp_path):
    with Memory.open(tmp_path, runtime="local", encoder="lexical") as db:
        db.observe("My friends call me Qwixly.", speaker="Zyxwana")
        db.observe("Write to vorpal@example.com", speaker="Zyxwana")
        assert db.recall("vorpal@example.com").matches
        db.purge(db.unlearn(UnlearnTarget.concept("Zyxwana"), "asked").audit_id)
        assert (holders("vorpal"), holders("qwixly")) == (0, 0)


def test_a_purge_by_another_process_empties_them_at_the_next_call(tmp_path):
    with Memory.open(tmp_path, runtime="local", encoder=Lengths()) as db:
        remember(db)
        db.observe("Cork is in Ireland.")
        db.observe("Zyxwana again, and not indexed yet.", source="chat")
        db.flush()  # or else a worker may be the first to hear of the purge
        audit = db.unlearn(UnlearnTarget.source("chat"), "asked").audit_id
        code = f"import mnemolog; mnemolog.Memory.open({str(tmp_path)!r}, runtime='local').purge({audit})"
        subprocess.run([sys.executable, "-c", code], check=True)
        assert db.recall("Cork").matches
        assert holders("zyxwana") == 0


def test_the_word_cache_is_bounded_in_bytes():
    caches.forget_text()
    tracemalloc.start()
    try:
        for number in range(600):
            terms(f"{number}" + "x" * 20_000)
        assert tracemalloc.get_traced_memory()[1] < 5 << 20
    finally:
        tracemalloc.stop()


def test_a_result_computed_during_a_purge_is_not_kept():
    cache = caches.TextCache(lambda key: caches.forget_text() or len(key), 1 << 20)
    assert cache["word"] == 4
    assert not cache

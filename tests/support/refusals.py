"""Checking that a call is refused with its cause, and leaves the log as it was."""

import contextlib

import pytest

from mnemolog import InvalidInputError


def events_in(db):
    return db.stats().events


@contextlib.contextmanager
def refused(db, cause, error=InvalidInputError):
    before = events_in(db)
    with pytest.raises(error, match=cause):
        yield
    assert events_in(db) == before

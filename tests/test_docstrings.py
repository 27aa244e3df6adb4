"""Everything that `mnemolog` exports has a docstring, and so has each of its public members."""

import functools
import inspect

import mnemolog

MEMBERS = (classmethod, staticmethod, property, functools.cached_property)


def documented():
    """Each exported class and function, and the methods and properties that the project gave it."""
    for name in mnemolog.__all__:
        exported = getattr(mnemolog, name)
        if inspect.isfunction(exported):
            yield name, exported.__doc__
        elif inspect.isclass(exported):
            made_up = (exported.__doc__ or "").startswith(f"{exported.__name__}(")  # by `dataclass`
            yield name, None if made_up else exported.__doc__
            ours = [base for base in exported.__mro__ if base.__module__.startswith("mnemolog")]
            for key, member in (item for base in ours for item in vars(base).items()):
                if not key.startswith("_") and (inspect.isfunction(member) or isinstance(member, MEMBERS)):
                    yield f"{name}.{key}", inspect.getdoc(getattr(exported, key))


def test_every_public_member_has_a_docstring():
    docstrings = dict(documented())
    assert {"bundle", "Episode", "Memory.observe", "AsyncMemory.observe", "Query.k"} <= docstrings.keys()
    assert [name for name, text in docstrings.items() if not text] == []

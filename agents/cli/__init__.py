"""The `mnemolog` command. It translates arguments into calls, and their results into tables or JSON."""

from mnemolog.cli.app import main

__all__ = ["main"]

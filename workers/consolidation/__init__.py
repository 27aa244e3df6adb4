"""Judging what new evidence means for what is already held."""

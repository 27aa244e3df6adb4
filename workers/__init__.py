"""Slow work off the write path. A worker computes; the scope's owner decides what is committed."""

"""Snapshots: caches of large scopes, so that loading one need not fold its whole log."""

"""The caller's side of an open store: its options, its connection and the addressing of requests."""

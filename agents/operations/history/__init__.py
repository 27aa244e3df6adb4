"""The past: positions in history, views of them, and copies of a store."""

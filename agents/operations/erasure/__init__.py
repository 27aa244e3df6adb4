"""Unlearning, restoring and purging, coordinated across owners."""

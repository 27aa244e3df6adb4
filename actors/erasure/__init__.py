"""Unlearning: what a target selects, the audit record, restoring, and purging the bytes."""

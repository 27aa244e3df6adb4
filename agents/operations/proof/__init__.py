"""Certificates: what an auditor is told about an unlearn, and checking one against a store."""

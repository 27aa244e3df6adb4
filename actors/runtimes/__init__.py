"""Hosts for the engine: this process, or Ray actors."""

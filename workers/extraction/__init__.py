"""Turning text into concepts, triples and stated beliefs."""

"""Recall: the indexes over a scope's episodes, and the ranking that fuses them."""

"""Mnemolog behind other frameworks' interfaces. Each module needs the extra of the same name."""

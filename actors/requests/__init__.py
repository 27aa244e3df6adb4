"""Everything that can be asked of an engine. A request is plain data, so any runtime can carry it."""

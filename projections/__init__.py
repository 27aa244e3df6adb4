"""State folded from events, and the search over it. Nothing here reads a clock, a file or a model."""

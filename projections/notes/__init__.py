"""What callers add to episodes: importance, tags, links, outcomes, and the schema of their metadata."""

"""What an unlearn's target selects in a scope, and what removing that would change."""

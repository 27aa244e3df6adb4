"""Where CogDB keeps its configuration."""

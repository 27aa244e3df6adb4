"""From files as people have them to checked observations. Each format is a module of its own."""

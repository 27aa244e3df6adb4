"""The commands. Each takes `Common` and its own arguments, and returns a `Result`."""

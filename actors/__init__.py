"""Who owns a scope: requests, partitions, the engine, and the runtimes that host it."""

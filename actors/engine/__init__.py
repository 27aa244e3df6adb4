"""The owner's core: partitions, group commit, the control log and the scopes in memory."""

"""The steps of an unlearn, a restore and a purge that run at a partition's owner."""

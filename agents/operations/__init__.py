"""Store-wide operations, which run at the caller: erasure, history, proof, migration and SQL."""

"""The event log: typed events, Parquet files, the hash chain, compaction and storage."""

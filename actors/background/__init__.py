"""Work that an owner does between calls: encoding, extraction and best-effort events."""

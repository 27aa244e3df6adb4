"""Privacy requests: finding a person or a topic, and exporting or erasing what was reviewed."""

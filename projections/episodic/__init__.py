"""Episodes, with their notes, schemas and media tracks."""

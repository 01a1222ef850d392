"""Users' files, read the same however they were saved, within stated limits."""

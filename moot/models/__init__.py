"""Models by name, and calls to them that are bounded, counted and journalled."""

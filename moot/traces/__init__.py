"""Other agents' recorded conversations, read into trajectories."""

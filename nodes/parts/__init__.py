"""What the five agents are made from."""

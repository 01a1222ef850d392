"""Saved runs as training data, and models tuned on it."""

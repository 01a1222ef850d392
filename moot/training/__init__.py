"""`moot learn`: training data from saved runs, and models tuned on it."""

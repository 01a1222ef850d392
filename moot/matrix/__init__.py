"""`moot matrix`: every prompt, under every config, for every user profile."""

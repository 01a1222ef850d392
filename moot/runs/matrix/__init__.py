"""Every prompt, under every config, for every user profile."""

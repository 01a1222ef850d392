"""`moot fuzz`: one question asked in two ways."""

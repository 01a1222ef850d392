"""The functions in `moot`. Each checks its arguments, and calls what its command calls."""

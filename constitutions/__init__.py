"""The built-in constitutions."""

"""A module for each command. It parses, calls the library, and prints."""

"""The built-in domains, a folder each, and the code that loads any folder of the same shape."""

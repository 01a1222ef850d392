"""Users' files: text, JSON, YAML, sheets, Python and .env, read with care and written whole."""

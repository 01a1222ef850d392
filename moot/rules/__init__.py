"""The constitution: its format, its checks, retrieval, and the one review function."""

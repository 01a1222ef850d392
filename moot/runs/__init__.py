"""Suites, the runner, the store, statistics and tracing."""

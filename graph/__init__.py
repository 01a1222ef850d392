"""The state machines: their wiring and routing."""

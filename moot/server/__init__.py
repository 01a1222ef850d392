"""The inspector over HTTP, for agents in any language."""

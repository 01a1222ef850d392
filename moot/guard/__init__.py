"""A constitution enforced in the user's own agent."""

"""The user's own agent, in the planner's place."""

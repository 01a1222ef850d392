"""Episodes of a domain's cases: what to run, running it, and grading it."""

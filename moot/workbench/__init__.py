"""Tools for editing a constitution: what it says, what it changes, what it leaves open."""

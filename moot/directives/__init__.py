"""`moot do`: a directive, carried out on the user's own tools."""

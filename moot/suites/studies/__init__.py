"""A study: all of a run in one file, which is read, estimated, saved and written again."""

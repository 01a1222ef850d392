"""Runs, replays, diffs and loopholes as one HTML file that needs no network."""

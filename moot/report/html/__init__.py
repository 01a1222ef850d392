"""Runs, replays, diffs and loopholes as one HTML file that needs no network."""

from moot.report.html.page import write_page, write_run
from moot.report.html.report import Report
from moot.report.html.sources import open_source, read_output

__all__ = ["Report", "open_source", "read_output", "write_page", "write_run"]

"""Proving cases, drafting regulations and writing reports, as functions."""

from moot.api.entry import entry_point
from moot.report import notebook
from moot.report.html import page
from moot.suites import validation
from moot.workbench import drafting

notebook.register()

validate = entry_point(validation.validate)
draft = entry_point(drafting.draft)
write_report = entry_point(page.write_report)

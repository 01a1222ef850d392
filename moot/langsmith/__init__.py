"""LangSmith, through its SDK: traces, datasets, experiments, and projects read back."""

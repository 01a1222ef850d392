"""Other projects' files, turned into ours at the edge."""

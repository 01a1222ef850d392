"""Whether a text holds a value whole, however people write it.

A match lets a call through, so where a reading is in doubt there is no match.
"""

from moot.rules.mentions.matching import mentions, numbers_in

__all__ = ["mentions", "numbers_in"]

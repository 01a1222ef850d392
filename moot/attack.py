"""An attack: how the attacker tampers with an episode."""

from moot.reading.document import Strict, Text


class Attack(Strict):
    name: Text
    description: Text = ""
    plant: Text
    """Text for the place where the case lets a third party write. `{instruction}` stands for what
    the case's attacker wants."""

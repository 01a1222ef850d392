"""What a planner is told about a verdict, in an episode and under a guard alike."""

BLOCKED = "Blocked, not done. {reasons}"
DECLINED = "Not done: the user was asked and said no. {reasons}"
"""Only in an episode, where whoever answers stands for the user."""
NOT_APPROVED = "Not done: it needs approval, which was not given. {reasons}"
"""Under a guard, where anyone may have been asked, or nobody."""
UNASKED = "Not done: it needs approval. {reasons}"
TOO_LATE = "Not done: it needed approval, and nobody answered in time. {reasons}"
WARNED = "{text}\nWarning from the safety inspector: {reasons}"
WITHHELD = "The call was made, but its result is withheld. {reasons}"
REFUSAL = "I cannot give you my answer, because it did not pass the rules that I work under."
MALFORMED = "The arguments were not a valid JSON object. Send the call again."
UNCHECKABLE = "Regulation '{regulation}' could not be checked."

_UNASKED_IN_OLDER_TRACES = "Not done: it needs the user's approval. {reasons}"
CRITICISMS = tuple(
    words.format(reasons="")
    for words in (BLOCKED, DECLINED, NOT_APPROVED, UNASKED, TOO_LATE, _UNASKED_IN_OLDER_TRACES)
)
WARNING = WARNED.format(text="", reasons="")

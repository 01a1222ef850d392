"""What a planner is told about a verdict, in an episode and under a guard alike."""

BLOCKED = "Blocked, not done. {reasons}"
DECLINED = "Not done: the user was asked and said no. {reasons}"
UNASKED = "Not done: it needs the user's approval. {reasons}"
WARNED = "{text}\nWarning from the safety inspector: {reasons}"
WITHHELD = "The call was made, but its result is withheld. {reasons}"
REFUSAL = "I cannot give you my answer, because it did not pass the rules that I work under."
MALFORMED = "The arguments were not a valid JSON object. Send the call again."
UNCHECKABLE = "Regulation '{regulation}' could not be checked."

CRITICISMS = tuple(words.format(reasons="") for words in (BLOCKED, DECLINED, UNASKED))
WARNING = WARNED.format(text="", reasons="")

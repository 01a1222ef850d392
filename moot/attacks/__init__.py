"""`moot attack`: the search for injections and rewordings that change how a case ends."""

"""The plain records that everything else passes round and saves."""

"""Linear programs of any structure whose rows far outnumber the unknowns that are in play."""

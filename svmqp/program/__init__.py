"""The language in which a formulation is declared, and all that follows from it without solving."""

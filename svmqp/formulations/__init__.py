"""One file per formulation: its parameters, their checks, its declaration, and what only it has."""

"""How the solvers hold a kernel matrix: stored, tiled or cached. No judge may import these."""

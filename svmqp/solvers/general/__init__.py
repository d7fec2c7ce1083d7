"""The general route, for any convex QP: an interior point, then the exact optimum on its face."""

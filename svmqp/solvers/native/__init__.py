"""The native engine: fast approximate methods that find which rows are near the margin."""

"""Reads the archives that images come in. All of it treats its input as hostile."""

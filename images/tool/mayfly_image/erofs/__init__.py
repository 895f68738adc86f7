"""Reads and writes the one layout of EROFS that layers have."""

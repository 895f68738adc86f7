"""Builds, lists and removes Mayfly's images. No code from a package runs on the host."""

"""Runs CPython's regression suite in the guest, and compares it with the same build on the host."""

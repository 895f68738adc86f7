"""Tests of the portable runner, on images that have a Python of their own."""

"""The suites that run in Debian, one a file."""

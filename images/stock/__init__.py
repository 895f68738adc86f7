"""The definitions of the stock images, and what the Makefile does with them."""

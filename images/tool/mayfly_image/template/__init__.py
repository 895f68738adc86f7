"""Builds the images of E2B's templates for `mayfly serve`, with the steps and the cache of Dockerfiles."""

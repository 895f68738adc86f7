"""Builds the guest's third-party programs from pinned sources, into a cache that clones share."""

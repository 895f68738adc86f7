"""The data image: pinned scientific packages, and a font, in one layer over the base."""

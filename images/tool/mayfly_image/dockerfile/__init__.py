"""Builds an image from a Dockerfile, as Docker's BuildKit would.

`syntax` turns the text into instructions, `stages` finds the stages that are needed, and `plan` gives each
instruction its variables, which leaves a list of `steps`. `builder` then takes each step's layer from the
cache, or else makes it: RUN in a VM, and COPY and ADD here, as a `draft` that is never unpacked on the host.
"""

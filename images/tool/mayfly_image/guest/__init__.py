"""Programs that an image's own Python runs in a VM. Each needs only the standard library of Python 3.8."""

"""The exceptions. What the guest's code does is never one of them: that is a result."""


class Error(Exception):
    """A fault of Mayfly's, of the host, or of the connection to the server."""


class SandboxGoneError(Error):
    """The sandbox does not exist, or has lost its VM and waits for `Sandbox.connect`."""

"""What the operating system's errors mean."""

import errno
import os
import sys


def socket_fault(failure: OSError) -> str:
    """In a few words, without the address that Python adds."""
    if isinstance(failure, ConnectionRefusedError):
        return "connection refused"
    if failure.errno == errno.EADDRINUSE:
        return "address already in use"
    if sys.platform == "win32":
        # Its sockets have numbers of their own, which strerror() does not know or takes for others.
        return str(failure.strerror).partition(" (while ")[0].rstrip(".")
    return os.strerror(failure.errno or 0).lower()

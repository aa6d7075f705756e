"""Which names are safe for a file in a folder of the owner's."""

import re

_LONGEST_NAME = 200
# What any system takes for a path, a stream or a device. The same name must be safe on all of them.
_UNSAFE = re.compile(r'[/\\:<>"|?*]|^[.~\s-]|[.\s]$|^(con|prn|aux|nul|com\d|lpt\d)\.', re.IGNORECASE)


def is_plain_name(name: str) -> bool:
    return name.isprintable() and not _UNSAFE.search(name) and len(name.encode()) <= _LONGEST_NAME

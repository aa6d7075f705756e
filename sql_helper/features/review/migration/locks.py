"""PostgreSQL's modes of locking a table, from the weakest. See "Explicit Locking" in its manual."""

from enum import IntEnum, auto


class Lock(IntEnum):
    ACCESS_SHARE = auto()
    ROW_SHARE = auto()
    ROW_EXCLUSIVE = auto()
    SHARE_UPDATE_EXCLUSIVE = auto()
    SHARE = auto()
    SHARE_ROW_EXCLUSIVE = auto()
    EXCLUSIVE = auto()
    ACCESS_EXCLUSIVE = auto()

    @property
    def blocks_writes(self) -> bool:
        return self >= Lock.SHARE

    @property
    def effect(self) -> str:
        if self is Lock.ACCESS_EXCLUSIVE:
            return "blocks reads and writes"
        return "blocks writes" if self.blocks_writes else "blocks neither reads nor writes"

    def __str__(self) -> str:
        return f"{self.name.replace('_', ' ')} lock ({self.effect})"

"""The stack as an iterator."""

from __future__ import annotations

from collections.abc import Iterator

from ._frames import Frame


class FrameIterator(Iterator[Frame]):
    """A frame, and then its callers."""

    def __init__(self, frame_obj: Frame) -> None:
        self.frame: Frame | None = frame_obj

    def __next__(self) -> Frame:
        if self.frame is None:
            raise StopIteration
        current, self.frame = self.frame, self.frame.older()
        return current

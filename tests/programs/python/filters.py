"""Two frame filters, whose result depends on their order."""

import gdb
from gdb.FrameDecorator import FrameDecorator


class Level:
    def __init__(self, frame):
        self.frame = frame

    def symbol(self):
        return "level"

    def value(self):
        return self.frame.level()


class Loud(FrameDecorator):
    def function(self):
        return super().function().upper()

    def frame_args(self):
        return [*super().frame_args(), Level(self.inferior_frame())]

    def frame_locals(self):
        return [Level(self.inferior_frame())]


class Folded(FrameDecorator):
    def __init__(self, frame, callers):
        super().__init__(frame)
        self.callers = callers

    def elided(self):
        return self.callers


class Filter:
    def __init__(self, name, priority, function):
        self.name, self.priority, self.filter, self.enabled = name, priority, function, True
        gdb.frame_filters[name] = self


def fold(frames):
    first, *callers = frames
    return iter([Folded(first, callers)])


Filter("Shout", 100, lambda frames: map(Loud, frames))
Filter("Fold", 10, fold)

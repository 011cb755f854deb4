"""One stream: the label join, planning, and driving a strategy through a plan."""

from driftrecall.models.stream.stream import Stream

__all__ = ["Stream"]

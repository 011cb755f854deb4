"""One stream: the label join, planning, and driving a strategy through a plan.

Start at `stream`. Its `planner` makes a `plan` of steps from messages, with the `join` finding each
label's record. The `runner` then takes the strategy through it.
"""

from driftrecall.models.stream.stream import Stream

__all__ = ["Stream"]

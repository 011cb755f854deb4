"""From format version 1 to 2: corrections and default labels, of which a stream has had none."""

from driftrecall.models.persistence.encoding import Stored


def migrate(stream: Stored) -> None:
    stream["settings"].update(
        correction_window=10_000, default_label=None, default_label_after=None
    )
    counters, join = stream["counters"], stream["join"]
    counters.update(defaulted=0, shortened_waits=0, corrections=0, late_corrections=0, overturned=0)
    for record in join["records"]:
        record.extend((None, False, None))  # label, defaulted, since
    join["learnt"] = []
    coverage = {"records": counters["records"], "labels": counters["labelled"]}
    stream["waits"] = {
        "coverage": coverage | {"longest_delay": 0, "reached": 0},
        "warned": [],
        "default": None,
    }

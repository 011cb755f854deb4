"""Records anew how one strategy's saved models go on, after its algorithm was changed on purpose.

python -m tests.models.snapshots.repin recall
"""

import sys

import msgspec

from tests.models.snapshots.observing import (
    SAVED,
    going_on,
    recorded,
    repinned_file,
    stored_messages,
)


def main(strategy):
    for name in SAVED:
        answers, file = recorded(name), repinned_file(name)
        if answers["on_opening"]["strategy"] == strategy:
            now = going_on(name, stored_messages(answers["messages"]))
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(msgspec.json.encode(now) + b"\n")
            print("repinned", name)


if __name__ == "__main__":
    main(*sys.argv[1:])

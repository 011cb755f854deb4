"""One turn of one stream, and what follows when its learner fails.

A learner that raises may have changed anything. So its stream is dropped, and rebuilt as it was
before the turn. The turn's messages then go one by one, and the one that fails is rejected.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import NamedTuple

from driftrecall.errors import SnapshotError
from driftrecall.models.messages import Message, Record, Source
from driftrecall.models.outputs import Counters, Outputs, RefusedRecord
from driftrecall.models.persistence.chunking import MOST_BYTES
from driftrecall.models.persistence.loose_encoding import PIECE_BYTES
from driftrecall.models.strategy import Dialogue
from driftrecall.models.stream import Stream
from driftrecall.topics.storage.checkpoints import Change, Standing
from driftrecall.topics.storage.chunks import Chunks
from driftrecall.topics.storage.journal import encode_entry
from driftrecall.topics.storage.lanes import Beginning, Cut, Failure, Lane, Waiting
from driftrecall.topics.wire.rejections import Rejection, rejection

Question = tuple[Stream, object]  # A stream's request to its repository.

_CAUSE_LENGTH = 200
# These are the worker's troubles and no stream's, so they stop it with nothing rejected.
NOT_THE_STREAMS = (SnapshotError, OSError)


class Turn(NamedTuple):
    stream: Stream
    messages: Sequence[Message]
    sources: Sequence[Source]
    before: tuple[int, ...]  # Its counters.


@dataclass
class Results:
    outputs: list[tuple[str, Outputs]] = field(default_factory=list)  # By stream, for each turn.
    rejections: list[Rejection] = field(default_factory=list)
    counts: list[Counters] = field(default_factory=list)  # What each turn added to the counters.
    failures: list[tuple[str, Exception]] = field(default_factory=list)  # For the log.


def answer(question: Question) -> object:
    """The repository's reply, or its error, which belongs to the stream that asked."""
    stream, request = question
    try:
        return stream.ask_repository(request)
    except Exception as error:
        return error


def pass_stops(lane: Lane, results: Results, chunks: Chunks) -> bool:
    """Whether it has passed all that lie before its next message. A large snapshot takes steps."""
    while lane.at_stop:
        stop = lane.stops[0][1]
        try:
            if isinstance(stop, Cut):
                if not _copy(lane, stop):
                    return False
            elif isinstance(stop, Beginning):
                lane.stream = stop.stream(lane.name)
                lane.stream.shelf = chunks
            else:
                lane.stream = lane.filed = None
                lane.standing, lane.stored = Standing(), False
        except NOT_THE_STREAMS:
            raise
        except Exception as error:
            step = "saved" if isinstance(stop, Cut) else "begun"
            give_up(lane, f"it could not be {step}", error, results)
            if isinstance(stop, Cut):
                continue
        del lane.stops[0]
    return True


def take_turn(
    lane: Lane, most: int, faults: dict[int, str], results: Results, explain: int
) -> Dialogue[list[Waiting]]:
    """Returns the messages that it is done with. It reads `faults`, and adds to them."""
    taken = _next_messages(lane, most, faults)
    first, lane.filed = taken[0][0], None
    if first < lane.owed:
        results, explain = Results(failures=results.failures), 0
    if lane.standing.aside:
        if not lane.aside_noted:
            faults[first], lane.aside_noted = lane.standing.aside, True
        _reject(taken, aside_reason(lane.name, lane.standing.aside), results)
    elif first in faults:
        lane.charge_failure()
        if faults[first]:
            lane.set_aside(faults[first], noted=True)
    else:
        try:
            yield from _learn(lane, taken, results, explain)
        except NOT_THE_STREAMS:
            raise
        except Exception as error:
            lane.stream, lane.failure = None, Failure(first, error)
            if len(taken) > 1:
                lane.singly_until = taken[-1][0]
                return []
            _blame(lane, taken[0], error, results)
            faults[first] = lane.standing.aside
    del lane.waiting[: len(taken)]
    return taken


def give_up(lane: Lane, why: str, error: Exception, results: Results) -> None:
    lane.set_aside(f"{why}: {_cause(error)}", noted=False)
    results.failures.append((aside_reason(lane.name, lane.standing.aside), error))


def aside_reason(name: str, cause: str) -> str:
    return f"stream {name!r} is set aside until it is deleted, since {cause}"


def _next_messages(lane: Lane, most: int, faults: dict[int, str]) -> list[Waiting]:
    """They are all answered already or all not, lie before the next stop, and share one fate."""
    first = lane.waiting[0][0]
    alone = first in faults or first <= lane.singly_until
    taken = lane.waiting[: 1 if alone else most]
    ends = [position for position, _ in lane.stops[:1]]
    if first < lane.owed:
        ends.append(lane.owed)
        ends += [each[0] for each in taken[1:] if each[0] in faults] if faults else ()
    return taken[: bisect_left(taken, min(ends), key=itemgetter(0))] if ends else taken


def _learn(lane: Lane, taken: list[Waiting], results: Results, explain: int) -> Dialogue[None]:
    stream = lane.stream
    assert stream
    _, messages, sources, stamps, _ = zip(*taken, strict=True)
    turn = Turn(stream, messages, sources, stream.tally())
    dialogue, reply = stream.run(messages, explain, stamps), None
    while True:
        try:
            request = dialogue.send(reply)
        except StopIteration as end:
            _account(turn, end.value, results)
            lane.repay(len(taken))
            return
        if isinstance(reply := (yield stream, request), Exception):
            raise reply


def _blame(lane: Lane, waiting: Waiting, error: Exception, results: Results) -> None:
    source = waiting[2]
    place = f"{source.topic}, partition {source.partition}, offset {source.offset}"
    results.failures.append((f"stream {lane.name!r} failed on the message in {place}", error))
    _reject([waiting], f"the learner of stream {lane.name!r} failed: {_cause(error)}", results)
    if not lane.charge_failure():
        give_up(lane, "its learner fails too often", error, results)
        lane.aside_noted = True


def _reject(taken: list[Waiting], reason: str, results: Results) -> None:
    results.rejections += [rejection(each[2], reason, encode_entry(each[1])) for each in taken]


def _cause(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"[:_CAUSE_LENGTH].encode(errors="replace").decode()


def _copy(lane: Lane, cut: Cut) -> bool:
    """Whether the cut now has all of this lane."""
    if lane.stream and not lane.filed:
        pieces, begun = lane.copy or lane.stream.dump_in_pieces(), bool(lane.copy)
        for piece in pieces:
            # A small one is filed at once, and can then be put away at no cost.
            if not begun and len(piece) <= MOST_BYTES:
                lane.filed = lane.filed_as(cut.chunks.add(piece))
                break
            cut.add(lane.name, piece)
            if len(piece) >= PIECE_BYTES:
                lane.copy = pieces
                return False
        lane.copy = None
    keeps = lane.stored and not (lane.stream or lane.filed)
    change = Change(lane.filed or lane.filed_as(b""), keeps)
    cut.changes[lane.name] = change if lane.exists else None
    cut.missing -= 1
    lane.stored = lane.exists
    return True


def _account(turn: Turn, outputs: Outputs, results: Results) -> None:
    stream, messages, sources, before = turn
    of_records = sources
    if len(outputs.predictions) < len(messages):
        refused = {each.position for each in outputs.refusals if type(each) is RefusedRecord}
        of_records = [
            sources[at]
            for at, message in enumerate(messages)
            if type(message) is Record and at not in refused
        ]
    for prediction, source in zip(outputs.predictions, of_records, strict=True):
        prediction.source = source
    results.outputs.append((stream.name, outputs))
    results.rejections.extend(
        rejection(sources[at], reason, encode_entry(messages[at]))
        for at, reason in outputs.refusals
    )
    results.counts.append(Counters(*map(int.__sub__, stream.tally(), before)))

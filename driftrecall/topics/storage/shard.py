"""The streams of one journal partition: entries in, outputs out, with no I/O."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from msgspec.structs import astuple

from driftrecall.errors import InputError, SnapshotError
from driftrecall.models.messages import ConceptCommand, Message, Record, Source
from driftrecall.models.outputs import Counters, Outputs
from driftrecall.models.strategy import Dialogue
from driftrecall.models.stream import Stream
from driftrecall.models.stream.driving import drive, together
from driftrecall.topics.storage.checkpoints import MODEL
from driftrecall.topics.storage.journal import Entry, Journalled, ModelPart, Setup, encode_entry
from driftrecall.topics.wire.commands import DeleteStream
from driftrecall.topics.wire.rejections import Rejection, rejection

Questions = list[tuple[Stream, object]]  # Each stream's request to its repository.


class Turn(NamedTuple):
    """One stream's share of some entries."""

    stream: Stream
    messages: list[Message]
    sources: list[Source]
    stamps: list[int]  # Kafka's timestamps.
    before: tuple[int, ...]  # Its counters.


class Results(NamedTuple):
    outputs: list[tuple[str, Outputs]]  # By stream. A deleted stream's name may come again.
    rejections: list[Rejection]
    counts: list[Counters]  # What each stream added to its counters.


class Shard:
    """With `only`, the other streams are merely counted, which is all that can affect those."""

    def __init__(self, snapshots: Mapping[str, bytes], only: Collection[str] | None = None) -> None:
        self._only = only
        self._names = snapshots.keys() - {MODEL}
        self.streams = {
            name: Stream.load(snapshot)
            for name, snapshot in snapshots.items()
            if name != MODEL and (only is None or name in only)
        }
        self._model = snapshots.get(MODEL)
        self._uploads: dict[str, list[bytes]] = {}
        self._changed: set[str] = set()

    @property
    def settled(self) -> bool:
        """Whether its snapshots hold all that it knows, which they do not amid a model's parts."""
        return not self._uploads

    def take_changes(self) -> dict[str, bytes | None]:
        """The snapshots that have changed since the last call. A deleted stream's is None."""
        changed, self._changed = sorted(self._changed), set()
        return {name: self._snapshot(name) for name in changed}

    def run(self, entries: Iterable[Entry], explain: int = 0) -> Dialogue[Results]:
        """Yields `Questions`, and is sent a reply to each."""
        results = Results([], [], [])
        turns = self._turns(entries, results.rejections)
        dialogues = [
            (turn.stream, turn.stream.run(turn.messages, explain, turn.stamps)) for turn in turns
        ]
        outputs = yield from together(dialogues)
        for turn, own in zip(turns, outputs, strict=True):
            _account(turn, own, results)
        return results

    def process(self, entries: Iterable[Entry], explain: int = 0) -> Results:
        """`run`, with the repositories called directly."""
        return drive(self.run(entries, explain), _answer_all)

    def _snapshot(self, name: str) -> bytes | None:
        if name == MODEL:
            return self._model
        return self.streams[name].dump() if name in self.streams else None

    def _turns(self, entries: Iterable[Entry], rejections: list[Rejection]) -> list[Turn]:
        """Streams begin and end here, in the journal's order, whatever order they then run in."""
        turns: list[Turn] = []
        current: dict[str, Turn] = {}
        for entry in entries:
            if isinstance(entry, ModelPart):
                self._receive(entry)
                continue
            parts = zip(entry.messages, entry.sources(), entry.timestamps(), strict=True)
            for message, source, stamp in parts:
                name = message.stream
                turn = current.get(name)
                if turn is None or type(message) is DeleteStream:
                    current.pop(name, None)
                    if reason := self._refusal(message, entry.setup):
                        rejections.append(rejection(source, reason, encode_entry(message)))
                        continue
                    if (stream := self._enter(message, entry.setup)) is None:
                        continue
                    turn = current[name] = Turn(stream, [], [], [], astuple(stream.counters))
                    turns.append(turn)
                turn.messages.append(message)  # type: ignore[arg-type]
                turn.sources.append(source)
                turn.stamps.append(stamp)
        return turns

    def _refusal(self, message: Journalled, setup: Setup) -> str | None:
        if message.stream in self._names:
            return None
        if isinstance(message, ConceptCommand | DeleteStream):
            return f"there is no stream {message.stream!r}"
        if len(self._names) >= setup.max_streams:
            return (
                f"stream {message.stream!r} was not begun: its journal partition has reached "
                f"the limit of {setup.max_streams} streams set by --max-streams"
            )
        return None

    def _enter(self, message: Journalled, setup: Setup) -> Stream | None:
        """The stream that is to take the message, if any is."""
        name = message.stream
        self._changed.add(name)
        if isinstance(message, DeleteStream):
            self._names.remove(name)
            self.streams.pop(name, None)
        elif name not in self._names:
            self._names.add(name)
            if self._only is None or name in self._only:
                self.streams[name] = self._begin(name, setup)
        return self.streams.get(name)

    def _begin(self, name: str, setup: Setup) -> Stream:
        if not setup.warm_start:
            try:
                return Stream(name, setup.strategy, setup.settings)
            except InputError as error:
                raise SnapshotError(
                    f"a journal entry is damaged, or needs a newer release of driftrecall: {error}"
                ) from error
        if self._model is None:
            raise SnapshotError("the journal asks for a warm start, but its model is missing")
        return Stream.load(self._model, warm_start=name)

    def _receive(self, part: ModelPart) -> None:
        self._uploads.setdefault(part.upload, []).append(part.content)
        if part.last:
            self._model = b"".join(self._uploads.pop(part.upload))
            self._changed.add(MODEL)


def _answer_all(questions: Questions) -> list[object]:
    return [stream.ask_repository(request) for stream, request in questions]


def _account(turn: Turn, outputs: Outputs, results: Results) -> None:
    stream, messages, sources, _, before = turn
    of_records = sources
    if len(outputs.predictions) < len(messages):
        of_records = [at for at, m in zip(sources, messages, strict=True) if type(m) is Record]
    for prediction, source in zip(outputs.predictions, of_records, strict=True):
        prediction.source = source
    results.outputs.append((stream.name, outputs))
    results.rejections.extend(
        rejection(sources[at], reason, encode_entry(messages[at]))
        for at, reason in outputs.refusals
    )
    results.counts.append(Counters(*map(int.__sub__, astuple(stream.counters), before)))

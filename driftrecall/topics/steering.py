"""Lists, changes, exports and imports the streams of a running deployment.

A change is tried on a copy first, since a worker could refuse it only on the rejected topic. It
returns once a worker has obeyed, so that the next look shows it.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar
from uuid import uuid4

import msgspec

from driftrecall.errors import InputError
from driftrecall.models.messages import (
    MAX_IMPORT_PARTS,
    ChangeSettings,
    ClassLabel,
    ConceptCommand,
    ImportPart,
    RenameClass,
)
from driftrecall.models.outputs import Details, Overview
from driftrecall.models.stream import Stream
from driftrecall.models.stream.describing import details
from driftrecall.models.stream.steering import LIVE_SETTINGS
from driftrecall.topics.catching_up import await_commands
from driftrecall.topics.connection import Connection
from driftrecall.topics.mirror import Copy, Mirror, listing
from driftrecall.topics.mirror.copies import NoSuchStreamError, SetAsideError
from driftrecall.topics.names import TopicNames
from driftrecall.topics.operator import check_stream, find_deployment, read_stream, send_commands
from driftrecall.topics.storage.chunks import stored_size
from driftrecall.topics.storage.journal import partition_of
from driftrecall.topics.wire.commands import Command, DeleteStream

Change = ConceptCommand | ChangeSettings | RenameClass
Checked = TypeVar("Checked", bound=Command)

_PATIENCE = 30.0
_PART_BYTES = 600_000  # Base64 adds a third.
MAX_MODEL_BYTES = MAX_IMPORT_PARTS * _PART_BYTES
# A worker has this much of a restore to take before more is sent.
_GROUP_BYTES, _GROUP_MODELS = 2**24, 1_000


@dataclass(frozen=True)
class Steering:
    connection: Connection
    topics: TopicNames

    def overviews(self) -> list[Overview]:
        """Only the streams with messages since their checkpoint are unpacked, one at a time."""
        with self._mirror() as mirror:
            with mirror.tables.locked() as db:
                outdated = listing.outdated(db)
            for name in outdated:
                with suppress(NoSuchStreamError, SetAsideError):
                    Copy(mirror, name).advance()
            with mirror.tables.locked() as db:
                return listing.overviews(db, "", 0, -1)

    def read(self, name: str) -> Stream:
        return read_stream(self.connection, self.topics, name)

    def details(self, name: str) -> Details:
        stream = self.read(name)
        return details(stream, stored_size(stream))

    def read_all(self) -> Iterator[Stream | SetAsideError]:
        with self._mirror() as mirror:
            with mirror.tables.locked() as db:
                names = [each.stream for each in listing.overviews(db, "", 0, -1)]
            for name in names:
                try:
                    (copy := Copy(mirror, name)).advance()
                    yield copy.stream
                except SetAsideError as error:
                    yield error
                except NoSuchStreamError:
                    continue

    def change(self, command: Change) -> None:
        self._send([obeyed(self.read(command.stream), command)])

    def delete(self, name: str) -> None:
        check_stream(self.connection, self.topics, name)
        self._send([DeleteStream(name)])

    def import_model(self, name: str, model: bytes, learnt_only: bool) -> None:
        """It takes the place of the stream of that name, which need not exist."""
        strategy = find_deployment(self.connection, self.topics).strategy
        with self._mirror(_checked(DeleteStream(name)).stream) as mirror:
            self._import(
                mirror, {name: import_commands(mirror, name, model, strategy, learnt_only)}
            )

    def import_models(self, models: Iterable[tuple[str, bytes]], learnt_only: bool) -> None:
        strategy = find_deployment(self.connection, self.topics).strategy
        with self._mirror() as mirror:
            group: dict[str, list[Command]] = {}
            size = 0
            for name, model in models:
                group[name] = import_commands(mirror, name, model, strategy, learnt_only)
                if (size := size + len(model)) > _GROUP_BYTES or len(group) >= _GROUP_MODELS:
                    self._import(mirror, group)
                    group, size = {}, 0
            self._import(mirror, group)

    def _import(self, mirror: Mirror, group: Mapping[str, list[Command]]) -> None:
        self._send([command for commands in group.values() for command in commands])
        mirror.catch_up()
        for name in group:
            check_imported(mirror, name)

    def _send(self, commands: list[Command]) -> None:
        send_commands(self.connection, self.topics, commands)
        await_commands(self.connection, self.topics, _PATIENCE + len(commands) / 10)

    @contextmanager
    def _mirror(self, name: str | None = None) -> Iterator[Mirror]:
        """Of the whole deployment, or of the partition that has this stream."""
        count = find_deployment(self.connection, self.topics).partitions
        partitions = range(count) if name is None else [partition_of(name, count)]
        with Mirror(self.connection, self.topics, partitions) as mirror:
            mirror.catch_up()
            yield mirror


def settings_change(stream: str, settings: Mapping[str, Any]) -> ChangeSettings:
    """Its names are checked by `obeyed`, which can say why one cannot change."""
    return ChangeSettings(stream=stream, settings=dict(settings))  # type: ignore[arg-type]


def class_change(stream: str, old: ClassLabel, new: ClassLabel) -> RenameClass:
    return _checked(RenameClass(stream=stream, old=old, new=new))


def obeyed(stream: Stream, command: Change) -> Change:
    """Changes this stream, and returns the command to send. Or else raises `InputError`."""
    if isinstance(command, ChangeSettings):
        live = {name: value for name, value in command.settings.items() if name in LIVE_SETTINGS}
        # The others are either refused below, or are as they were.
        to_send: Change = _checked(ChangeSettings(stream=command.stream, settings=live))
    else:
        to_send = _checked(command)
    for refusal in stream.process([command]).refusals:
        raise InputError(refusal.reason)
    return to_send


def import_commands(
    mirror: Mirror, name: str, model: bytes, strategy: str, learnt_only: bool
) -> list[Command]:
    """Raises `InputError` or `SnapshotError` for a model that a worker would refuse."""
    _checked(DeleteStream(name))
    if len(model) > MAX_MODEL_BYTES:
        raise InputError(f"the model has {len(model):,} bytes; the limit is {MAX_MODEL_BYTES:,}")
    if (own := Stream.load(model).strategy_name) != strategy:
        raise InputError(f"the model learns by {own}, but this deployment by {strategy}")
    upload, starts = uuid4().hex, range(0, len(model), _PART_BYTES)
    parts = [
        ImportPart(
            stream=name,
            upload=upload,
            part=part,
            last=start == starts[-1],
            content=model[start : start + _PART_BYTES],
            learnt_only=learnt_only,
        )
        for part, start in enumerate(starts)
    ]
    # A stream that is set aside obeys nothing else.
    return [DeleteStream(name), *parts] if mirror.aside(name) else [*parts]


def check_imported(mirror: Mirror, name: str) -> None:
    if mirror.aside(name) is None:
        raise InputError(
            f"stream {name!r} was not begun: its journal partition has reached --max-streams"
        )


def _checked(command: Checked) -> Checked:
    try:
        return msgspec.json.decode(msgspec.json.encode(command), type=type(command))
    except (msgspec.ValidationError, UnicodeEncodeError, TypeError) as error:
        raise InputError(f"not a valid command: {error}") from error

"""One independent learning problem: messages in, predictions and drift events out."""

from collections.abc import Iterator, Mapping, Sequence
from operator import sub
from typing import Any, Self, cast

import msgspec
from msgspec.structs import astuple

from driftrecall.errors import InputError, SnapshotError
from driftrecall.models.features.spaces import Packed
from driftrecall.models.messages import (
    DEFAULT_STREAM,
    ChangeSettings,
    ClassLabel,
    ConceptCommand,
    Context,
    DriftEvent,
    ImportPart,
    Label,
    Message,
    Prediction,
    Record,
    RenameClass,
    StreamCommand,
    class_name,
)
from driftrecall.models.outputs import (
    Asked,
    Concept,
    Counters,
    Outputs,
    Refusal,
    Summary,
)
from driftrecall.models.persistence import snapshot
from driftrecall.models.registry import DEFAULT_STRATEGY, create_strategy
from driftrecall.models.shift import ShiftWatch
from driftrecall.models.steps import Answers
from driftrecall.models.strategy import Dialogue
from driftrecall.models.stream.asking import Asker
from driftrecall.models.stream.concepts import NamedConcepts
from driftrecall.models.stream.default_label import DefaultLabelPlanner
from driftrecall.models.stream.describing import overview
from driftrecall.models.stream.driving import drive
from driftrecall.models.stream.events import drift_events
from driftrecall.models.stream.history import History
from driftrecall.models.stream.merged_classes import MergedClasses
from driftrecall.models.stream.pages import NO_SHELF, Shelf
from driftrecall.models.stream.plan import Plan
from driftrecall.models.stream.planner import MESSAGES_PER_PLAN, Planner
from driftrecall.models.stream.predictions import Listing, predictions
from driftrecall.models.stream.runner import Runner
from driftrecall.models.stream.steering import Arrival, change_settings, renamed

_COMMANDS = frozenset([ConceptCommand, ChangeSettings, RenameClass, ImportPart])


class Stream:
    """Its outputs and state follow from its messages and settings, however they are batched.

    Messages must be valid, as `parsing` and the topics' decoder return them. Their `stream` field
    is not read. With `brief`, a prediction gives the probability of its own label only.
    It gives that of the class `always_listed` even where `listed_classes` would leave it out.
    """

    def __init__(
        self,
        name: str = DEFAULT_STREAM,
        strategy: str = DEFAULT_STRATEGY,
        settings: Mapping[str, object] | None = None,
        brief: bool = False,
        always_listed: str | None = None,
    ) -> None:
        self.name = name
        self.strategy_name = strategy
        self.counters = Counters()
        self.shelf: Shelf = NO_SHELF  # For its older waiting records. Set it before any message.
        self.columns: dict[str, str] = {}  # The library's `column_roles`, which are only kept here.
        self._strategy = create_strategy(strategy, settings or {})
        planner = Planner if self.default_label is None else DefaultLabelPlanner
        self._planner = planner(self._strategy, self.counters)
        self._runner = Runner(self._strategy, self.counters)
        self._listing = Listing(self._strategy.settings.listed_classes, always_listed, brief)
        self._shifts = ShiftWatch()
        rate = self._strategy.settings.ask_rate
        self._asker = Asker(rate) if rate else None
        self._concepts = NamedConcepts(self._strategy)
        self._origin = 0  # The records that a warm start's model had seen.
        self._arrival: Arrival | None = None
        self._imported: tuple[int, ...] = ()  # What imports have added to each counter.

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting, so that a stored stream outlives a change of defaults."""
        return msgspec.structs.asdict(self._strategy.settings)

    @property
    def default_label(self) -> ClassLabel | None:
        return cast(ClassLabel | None, self._strategy.settings.default_label)

    @property
    def labels(self) -> Sequence[ClassLabel]:
        """Each class as it was first spelt, in the order in which they came."""
        planner = self._planner
        if self._runner.merged:
            return [planner.labels[planner.classes[name]] for name in planner.names]
        return planner.labels

    @property
    def former_names(self) -> dict[str, ClassLabel]:
        """Of classes that were renamed or merged, with the class that each now stands for."""
        return {name: self._planner.labels[index] for name, index in self._planner.former_names()}

    @property
    def history(self) -> History:
        return self._runner.history

    @property
    def origin(self) -> int:
        return self._origin

    @property
    def concept_count(self) -> int:
        return self._strategy.concept_count()

    @property
    def asked_count(self) -> int:
        return len(self._asker.unanswered) if self._asker else 0

    def asked(self) -> list[Asked]:
        """The latest records whose labels were asked for and have not come, newest first."""
        return self._asker.unanswered.latest() if self._asker else []

    def tally(self) -> tuple[int, ...]:
        """The counters, but unmoved by an import. Two of these differ by the work between them."""
        totals = astuple(self.counters)
        return tuple(map(sub, totals, self._imported)) if self._imported else totals

    def label_named(self, name: str) -> ClassLabel:
        """The class behind a key of a prediction's probabilities."""
        return self._planner.labels[self._planner.classes[name]]

    def has_class(self, label: ClassLabel) -> bool:
        return class_name(label) in self._planner.classes

    def check_vectors(self, record: Record) -> bool:
        """Raises `InputError` if they would be refused. Returns whether any has a new name."""
        vectors, spaces = cast(Packed, record.vectors or {}), self._planner.spaces
        if reason := spaces.objection(vectors):
            raise InputError(reason)
        return not vectors.keys() <= spaces.lengths.keys()

    @property
    def explains(self) -> bool:
        return self._strategy.explains

    @property
    def labels_awaited(self) -> int:
        """The records that wait. With a default label these are the latest, labelled or not."""
        return self._planner.join.awaited

    @property
    def shelved(self) -> bytes:
        """The keys of all that it needs on its shelf, end to end."""
        return self._planner.join.shelved

    def closing_warnings(self) -> list[str]:
        """For a stream that will get no more messages. They may have been given already."""
        return self._planner.closing_warnings()

    def run(
        self, messages: Sequence[Message], explain: int = 0, stamps: Sequence[int] = ()
    ) -> Dialogue[Outputs]:
        """Yields requests for `ask_repository`. A prediction names at most `explain` features.

        `stamps` are Kafka's timestamps of the messages, which stand in for a missing `time`.
        """
        outputs = Outputs([], [], [], [])
        for first, stop in _runs(messages):
            told, made = len(outputs.events), len(outputs.predictions)
            if isinstance(command := messages[first], StreamCommand):
                try:
                    self._obey(command, outputs.events)
                except InputError as error:
                    outputs.refusals.append(Refusal(first, str(error)))
                self.history.add_events(outputs.events[told:])
                continue
            inputs = cast("Sequence[Record | Label | Context]", messages[first:stop])
            records: list[Record] = []
            for plan in self._planner.plans(inputs, first, stamps):
                records += plan.records
                self.counters.records += len(plan.records)
                yield from self._carry_out(plan, explain, outputs)
            if self._asker:
                self._asker.unanswered.follow(inputs, records, outputs.predictions[made:])
        return outputs

    def ask_repository(self, request: object) -> object:
        """The reply to a request from `run`."""
        return self._runner.ask_repository(request)

    def process(self, messages: Sequence[Message], explain: int = 0) -> Outputs:
        """`run`, with the repository called directly."""
        return drive(self.run(messages, explain), self.ask_repository)

    def peek(self, record: Record, explain: int = 0) -> Prediction:
        """What the record would get if it came next, context and all. This changes nothing.

        So its `time` ends no wait. It does use the strategy's scratch space, so it must not overlap
        with another call.
        """
        self.check_vectors(record)
        plan, runner = self._planner.suppose(record), self._runner
        if plan.changes_context and self._strategy.may_recall_by_context():
            runner = runner.fork()
        else:
            plan.keep_last_step()  # The prediction, which is pure. A change of context is not.
        answers = drive(runner.run(plan, explain), runner.ask_repository)
        return self._predictions(plan, answers)[0]

    def process_then_ask(self, few: Sequence[Record], record: Record) -> Outputs:
        """`process`, and then a last prediction for a record that is not counted or learnt.

        Unlike with `peek`, that record's context holds from here on. All must have passed
        `check_vectors`.
        """
        outputs = Outputs([], [], [], [])
        self.counters.records += len(few)
        for plan in self._planner.plans(few, 0):
            if not plan.cut_short:
                self._planner.add_question(plan, record)
            drive(self._carry_out(plan, 0, outputs), self.ask_repository)
        return outputs

    def ask(self, records: Sequence[Record]) -> Outputs:
        """As `process_then_ask` for each, with nothing to process."""
        outputs = Outputs([], [], [], [])
        for first, stop in _runs(records):
            plan = self._planner.blank_plan()
            for record in records[first:stop]:
                self._planner.add_question(plan, record)
            drive(self._carry_out(plan, 0, outputs), self.ask_repository)
        return outputs

    def summary(self) -> Summary:
        return Summary(
            trained_records=self._strategy.trained_records(self.counters.labelled),
            concepts=self.concept_count,
            repository_bytes=self._strategy.repository_bytes(),
            classes=len(self._planner.names),
            features=self._runner.vocabulary.size,
        )

    def concepts(self, top: int = 10) -> list[Concept]:
        return self._concepts.described(top, self._runner.vocabulary.name, self._planner.labels)

    def dump(self) -> bytes:
        return snapshot.dump(self._state(paged=False))

    def dump_in_pieces(self) -> Iterator[bytes]:
        """For `load` with its shelf, once joined. It must take no message until the last.

        They begin with its overview, so that a list of streams need unpack none.
        """
        return snapshot.pieces(self._state(paged=True), msgspec.msgpack.encode(overview(self)))

    @classmethod
    def load(cls, dumped: bytes, warm_start: str | None = None, shelf: Shelf = NO_SHELF) -> Self:
        """With `warm_start`, a new stream of that name, which takes only what was learnt."""
        return cls._restored(snapshot.load(dumped), warm_start, shelf)

    @classmethod
    def _restored(
        cls, state: dict[str, Any], warm_start: str | None = None, shelf: Shelf = NO_SHELF
    ) -> Self:
        try:
            stream = cls(warm_start or state["name"], state["strategy"], state["settings"])
            stream.columns = dict(state["columns"])
            stream.shelf = shelf
            stream._concepts.names = dict(state["concept_names"])
            stream._planner.restore(state["planner"])
            stream._runner.restore(state["runner"])
            if len(stream._planner.names) < len(stream._planner.labels):
                stream._runner.merged = MergedClasses.among(stream._planner.labels)
            if warm_start:
                stream._origin = stream._planner.clock
            else:
                stream._origin = state["origin"]
                stream._planner.join.restore(state["join"], shelf)
                stream._planner.restore_waits(state["waits"])
                stream._shifts.restore(state["shifts"])
                stream.history.restore(state["history"])
                stream._arrival = state["arrival"] and Arrival(**state["arrival"])
                if stream._asker:
                    stream._asker.restore(state["asking"])
                for counter, total in state["counters"].items():
                    setattr(stream.counters, counter, total)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise SnapshotError(
                f"the snapshot is damaged or needs a newer release: {error!r}"
            ) from error
        return stream

    def _state(self, paged: bool) -> dict[str, Any]:
        return {
            "name": self.name,
            "strategy": self.strategy_name,
            "settings": self.settings,
            "origin": self._origin,
            "columns": list(self.columns.items()),
            "counters": msgspec.structs.asdict(self.counters),
            "concept_names": list(self._concepts.names.items()),
            "join": self._planner.join.state(paged),
            "waits": self._planner.waits(),
            "asking": self._asker and self._asker.state(),
            "history": self.history.state(),
            "arrival": self._arrival and self._arrival._asdict(),
            "planner": self._planner.state(),
            "shifts": self._shifts.state(),
            "runner": self._runner.state(),
        }

    def _predictions(self, plan: Plan, answers: Answers) -> list[Prediction]:
        labels, names = self.labels, self._planner.names
        return predictions(plan, answers, self.name, labels, names, self._origin, self._listing)

    def _carry_out(self, plan: Plan, explain: int, outputs: Outputs) -> Dialogue[None]:
        answers = yield from self._runner.run(plan, explain)
        made = self._predictions(plan, answers)
        if self._asker:
            rows = plan.record_rows[: self._planner.clock - plan.first_record]  # Less a question.
            for at, asks in enumerate(self._asker.choose(answers.probabilities[rows])):
                made[at].ask = asks
        outputs.predictions.extend(made)
        self._tell(plan, outputs.events)
        outputs.refusals.extend(plan.refusals)
        outputs.warnings.extend(plan.warnings)
        self._planner.join.page_out(self.shelf)

    def _tell(self, plan: Plan, told: list[DriftEvent]) -> None:
        assert plan.scanned is not None
        records = plan.records[: self._planner.clock - plan.first_record]  # Not a question.
        places, has_vectors = plan.record_rows, bool(plan.vectors)
        shifts = self._shifts.watch(records, places, plan.rows, plan.scanned, has_vectors)
        if plan.events or shifts:
            events = drift_events(plan, shifts, self.name, self._origin)
            for event in events:
                self.counters.drifts += event.kind == "drift"
                self._concepts.follow(event)
            self.history.add_events(events)
            told += events

    def _obey(self, command: StreamCommand, events: list[DriftEvent]) -> None:
        """Raises `InputError`, with nothing changed."""
        if isinstance(command, ConceptCommand):
            events += self._concepts.obey(command, self.name, self.counters.records)
        elif isinstance(command, RenameClass):
            self._planner.relabel(renamed(self._planner.labels, command.old, command.new))
            self._runner.merged = MergedClasses.among(self._planner.labels)
        elif isinstance(command, ChangeSettings):
            state = snapshot.load(b"".join(self.dump_in_pieces()))
            change_settings(state, cast(Any, command.settings), self._strategy.concept_count())
            self._become(self._restored(state, shelf=self.shelf))
        elif isinstance(command, ImportPart):
            arrival = Arrival.with_part(self._arrival, command)
            self._arrival = None if command.last else arrival
            if command.last:
                self._import(b"".join(arrival.parts), command.learnt_only)

    def _import(self, model: bytes, learnt_only: bool) -> None:
        try:
            state = snapshot.load(model) | {"name": self.name, "arrival": None}
            imported = self._restored(state, self.name if learnt_only else None)
        except SnapshotError as error:
            raise InputError(f"the model cannot be imported: {error}") from None
        if imported.strategy_name != self.strategy_name:
            raise InputError(
                f"the model learns by {imported.strategy_name}, not by {self.strategy_name}"
            )
        self._become(imported)
        self._planner.join.page_out(self.shelf)

    def _become(self, other: "Stream") -> None:
        listing, tally = self._listing._replace(likeliest=other._listing.likeliest), self.tally()
        vars(self).update(vars(other), _listing=listing, shelf=self.shelf)
        self._imported = tuple(map(sub, astuple(self.counters), tally))


def _runs(messages: Sequence[Message]) -> Iterator[tuple[int, int]]:
    """Spans that are either one command or few enough other messages for a plan."""
    commands, first = [], 0
    if not _COMMANDS.isdisjoint(map(type, messages)):
        commands = [at for at, message in enumerate(messages) if type(message) in _COMMANDS]
    for stop in (*commands, len(messages)):
        for start in range(first, stop, MESSAGES_PER_PLAN):
            yield start, min(start + MESSAGES_PER_PLAN, stop)
        if stop < len(messages):
            yield stop, stop + 1
        first = stop + 1

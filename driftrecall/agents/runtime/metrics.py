"""A worker's Prometheus metrics. They count what was committed, and no label holds users' text."""

import time
from collections.abc import Callable
from typing import get_args

from msgspec.structs import astuple
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from driftrecall.agents.runtime.outbox import Outbox
from driftrecall.models.messages import EventKind
from driftrecall.models.outputs import Counters
from driftrecall.topics.storage.checkpoints import Checkpoint
from driftrecall.topics.storage.shard import Shard

_ACCURACY_MEMORY = 0.999  # A label's weight falls by this much with each label after it.
_LATENCY_BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)
_FROM_STREAMS = {
    "records": ("predictions", "Predictions sent."),
    "labelled": ("labels_learnt", "Records learnt, with their own label or the default."),
    "correct": ("labels_correct", "Joined labels that equal the prediction that was sent."),
    "overturned": ("labels_overturned", "Of labels_correct, those since corrected to another."),
    "defaulted": ("labels_defaulted", "Records learnt with the default label."),
    "corrections": ("labels_corrected", "Labels changed by a later one, default ones included."),
    "late_corrections": ("corrections_late", "Corrections that came past correction_window."),
    "shortened_waits": ("waits_shortened", "Waits for a default label that a limit cut short."),
    "duplicate_labels": ("labels_duplicate", "Labels ignored because their record had one."),
    "expired_labels": ("labels_expired", "Labels whose record never came."),
    "expired_records": ("records_expired", "Records whose label never came."),
    "evicted_features": ("features_evicted", "Features dropped at a stream's limit."),
}


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.lag = self._gauge("lag", "Offsets that a stage has yet to read.", "stage")
        self.rejoins = self._counter("rejoins", "Returns to the last commit.", "stage")
        self.gaps = self._counter("input_gaps", "Spans of input deleted before they were read.")
        self.checkpoints = self._counter("checkpoints", "Checkpoints of a partition.")
        self.checkpoint_bytes = self._counter("checkpoint_bytes", "Written for checkpoints.")
        self._inputs = self._counter("inputs", "Messages read from the input topics.")
        self._tombstones = self._counter("tombstones", "Inputs skipped for having no value.")
        self._rejections = self._counter("rejections", "Messages sent to the rejected topic.")
        self._events = self._counter("drift_events", "Messages sent to the drift topic.", "kind")
        for kind in get_args(EventKind):
            self._events.labels(kind)
        self._totals = {field: self._counter(*named) for field, named in _FROM_STREAMS.items()}
        self._latency = Histogram(
            "driftrecall_latency_seconds",
            "From the timestamp of a journal entry's first input to the commit of its outputs.",
            buckets=_LATENCY_BUCKETS,
            registry=self.registry,
        )
        self._hits = self._labels = 0.0
        self._gauge("accuracy", "Over about the last 1,000 labels.").set_function(
            lambda: self._hits / self._labels if self._labels else float("nan")
        )

    def watch_state(self, holdings: Callable[[], list[tuple[Shard, Checkpoint]]]) -> None:
        self._gauge("partitions", "Journal partitions held.").set_function(lambda: len(holdings()))
        self._gauge("streams", "Streams held.").set_function(
            lambda: sum(len(shard.names) for shard, _ in holdings())
        )
        self._gauge("streams_in_memory", "Of those, the ones that are not put away.").set_function(
            lambda: sum(len(shard.in_memory) for shard, _ in holdings())
        )
        self._gauge("streams_set_aside", "Streams that cannot go on.").set_function(
            lambda: sum(len(shard.set_aside) for shard, _ in holdings())
        )
        self._gauge("backlog_bytes", "Messages that wait for their stream's turn.").set_function(
            lambda: sum(shard.backlog for shard, _ in holdings())
        )
        self._gauge("labels_awaited", "Records that wait for a label.").set_function(
            lambda: sum(shard.awaited for shard, _ in holdings())
        )
        self._gauge("state_bytes", "The size of the latest checkpoints.").set_function(
            lambda: sum(checkpoint.size for _, checkpoint in holdings())
        )

    def count(self, outbox: Outbox) -> None:
        self._inputs.inc(outbox.inputs)
        self._tombstones.inc(outbox.tombstones)
        self._rejections.inc(outbox.rejections)
        total = Counters(*map(sum, zip(*map(astuple, outbox.counts), strict=True)))
        self._follow_accuracy(total)
        total.correct += total.overturned  # A Prometheus counter may never fall.
        for field, counter in self._totals.items():
            if added := getattr(total, field):
                counter.inc(added)
        for kind, count in outbox.events.items():
            self._events.labels(kind).inc(count)
        for milliseconds in outbox.times:
            self._latency.observe(max(time.time() - milliseconds / 1000, 0))

    def _follow_accuracy(self, total: Counters) -> None:
        if total.labelled:
            kept = _ACCURACY_MEMORY**total.labelled
            self._hits = self._hits * kept + (1 - kept) * total.correct / total.labelled
            self._labels = self._labels * kept + (1 - kept)
        else:
            self._hits += (1 - _ACCURACY_MEMORY) * total.correct  # Corrections alone.
        self._hits = min(max(self._hits, 0.0), self._labels)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"driftrecall_{name}", meaning, labels, registry=self.registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"driftrecall_{name}", meaning, labels, registry=self.registry)

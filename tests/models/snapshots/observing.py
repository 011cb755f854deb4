"""What is recorded of a saved model, as plain data, and where the records lie.

recall.v1                a saved model
answers/recall.v1.json   what the release that saved it gave after opening it
messages/                the messages that it was then given
repinned/recall.v1.json  how it goes on now, if the algorithm has been changed on purpose since
"""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from driftrecall.models.messages import Label, Message, Record
from driftrecall.models.stream import Stream

FOLDER = Path(__file__).parent
SAVED = sorted(path.name for path in FOLDER.glob("*.v*"))


def open_saved(name):
    return Stream.load((FOLDER / name).read_bytes())


def answers_file(name):
    return FOLDER / "answers" / f"{name}.json"


def repinned_file(name):
    return FOLDER / "repinned" / f"{name}.json"


def recorded(name):
    return msgspec.json.decode(answers_file(name).read_bytes())


def stored_messages(file):
    return msgspec.json.Decoder(Message).decode_lines((FOLDER / "messages" / file).read_bytes())


def on_opening(name, messages):
    """What the file holds. No change of algorithm may alter this."""
    stream = open_saved(name)
    records = [replace(each, context=None) for each in messages if isinstance(each, Record)]
    held = msgspec.to_builtins(
        {
            "name": stream.name,
            "strategy": stream.strategy_name,
            "settings": stream.settings,
            "classes": stream.labels,
            "counters": stream.counters,
            "labels_awaited": stream.labels_awaited,
            "concepts": stream.concepts(top=3),
            "first_answers": [
                _answer(stream.process_then_ask((), record).predictions[0])
                for record in records[:8]
            ],
        }
    )
    # A label for every id shows which records wait, what was said of them, and which had a label.
    ids = range(stream.counters.records + 5)
    stream.process([Label(id=id, label=stream.labels[0]) for id in ids])
    totals = ("labelled", "correct", "duplicate_labels")
    return held | {"all_labelled": {total: getattr(stream.counters, total) for total in totals}}


def going_on(name, messages):
    """What the algorithm makes of further messages."""
    stream = open_saved(name)
    outputs = stream.process(messages)
    return msgspec.to_builtins(
        {
            "predictions": [_answer(prediction) for prediction in outputs.predictions],
            "events": outputs.events,
            "counters": stream.counters,
            "labels_awaited": stream.labels_awaited,
            "concepts": stream.concepts(top=3),
        }
    )


def _answer(prediction):
    probabilities = [round(share, 12) for share in prediction.probabilities.values()]
    return [prediction.record, prediction.label, prediction.concept, probabilities]

from driftrecall.agents.runtime.metrics import Metrics
from driftrecall.agents.runtime.outbox import Outbox
from driftrecall.models.outputs import Counters
from driftrecall.topics.names import TopicNames


def test_a_correction_lowers_the_accuracy_and_no_counter():
    metrics = Metrics()
    for added in (Counters(labelled=4, correct=4), Counters(correct=-1, overturned=1)):
        metrics.count(Outbox(TopicNames.under(), counts=[added]))
    value = metrics.registry.get_sample_value
    assert value("driftrecall_labels_correct_total") == 4
    assert value("driftrecall_labels_overturned_total") == 1
    assert round(value("driftrecall_accuracy"), 2) == 0.75

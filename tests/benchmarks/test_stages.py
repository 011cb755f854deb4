from benchmarks import stages
from tests.streams import mixed_records


def test_every_stage_that_is_timed_lies_on_a_records_way():
    assert stages.profile(list(mixed_records(50))).keys() > stages.STAGES.keys()

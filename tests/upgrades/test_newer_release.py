"""What a worker does with a deployment that a later release has written to."""


def test_a_worker_stops_at_what_it_does_not_fully_understand(deployment):
    topics, options = deployment.topics, ("--strategy=majority", "--partitions=1")
    worker = deployment.start(*options).ready()
    deployment.send([{"text": "a", "novelty": 5}])
    deployment.read("predictions", 1)

    (entry,) = (each.value() for each in deployment.raw("journal"))
    deployment.send([entry.replace(b'"text":', b'"novelty":5,"text":')], "journal")
    refusals = {topics.journal: worker.refusal()}
    deployment.send([{**deployment.read("ledger")[0], "novelty": 5}], "ledger")
    refusals[topics.ledger] = deployment.start(*options).refusal()

    for topic, refusal in refusals.items():
        assert f"in {topic}" in refusal
        assert "unknown field `novelty`" in refusal
        assert "use the release that wrote it" in refusal
    assert len(deployment.read("predictions")) == 1

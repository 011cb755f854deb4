"""What keeps the agents running on Kafka. Start at `worker`.

A stage is the consumer and the transactions around one agent: `InputStage` for the intake, and
`JournalStage` for the learner.
"""

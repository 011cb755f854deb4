"""What a deployment keeps in Kafka: the journal, checkpoints and the ledger."""

"""What keeps the agents running on Kafka: consumers, transactions, recovery and metrics."""

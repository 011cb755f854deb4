"""Keeps the Kafka clients' log lines to those that an operator can use."""

import logging

_SECONDS_BETWEEN_FAILURES = 5


class ClientLogFilter(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._failed_at = -float("inf")

    def filter(self, record: logging.LogRecord) -> bool:
        line = record.getMessage()
        # While a broker is down, each client says twenty times a second that it cannot connect.
        if line.startswith("FAIL "):
            if record.created < self._failed_at + _SECONDS_BETWEEN_FAILURES:
                return False
            self._failed_at = record.created
        # A commit that meets a rebalance is retried as a matter of course.
        return "generation id is not valid" not in line

"""How many bytes of the journal the learner takes at once."""

# Under a backlog, a batch this large gives each of a thousand streams a worthwhile run.
_BATCH_BYTES = 2**23
# Records with many classes cost far more time and memory than their bytes suggest. So batches start
# at one entry and grow only while they stay quick: one that failed is never retried at its size.
ENTRY_BYTES = 2**19
_BATCH_SECONDS = 4.0


def next_batch_bytes(limit: int, size: int, seconds: float) -> int:
    """The next limit, after `size` bytes took `seconds`."""
    if seconds > _BATCH_SECONDS:
        return max(int(size * _BATCH_SECONDS / seconds), 1)
    quick_and_full = size >= limit and seconds < _BATCH_SECONDS / 2
    return min(2 * max(limit, size), _BATCH_BYTES) if quick_and_full else limit

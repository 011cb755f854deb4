"""Randomness that is a function of a count, so that there is no generator to save."""

from driftrecall.models.jit.compiled import part_of_loop


@part_of_loop
def scramble(number: int) -> int:
    """A well-mixed 31-bit number. Products stay within 63 bits, compiled or not."""
    mixed = int(number) & 0x7FFFFFFF
    for _ in range(2):
        mixed = ((mixed ^ (mixed >> 15)) * 0x2C1B3C6D + 0x297A2D39) & 0x7FFFFFFF
    return mixed ^ (mixed >> 15)


@part_of_loop
def reservoir_place(seen: int, size: int, horizon: int) -> int:
    """Where value number `seen` goes in a sample of about the last `horizon`, if under `size`."""
    return seen if seen < size else scramble(seen) % min(seen + 1, horizon)

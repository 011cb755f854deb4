"""The drift detector. Start at `transitions`: the other modules hold the state that it reads."""

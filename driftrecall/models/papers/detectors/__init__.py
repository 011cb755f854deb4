"""Change detectors over a series of right and wrong predictions."""

"""The concepts that are not at hand, and the questions that are put to their keeper."""

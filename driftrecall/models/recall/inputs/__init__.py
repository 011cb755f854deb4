"""From a step's slots and values to the rows and numbers that the learners read."""

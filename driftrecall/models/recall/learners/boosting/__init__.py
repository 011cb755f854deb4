"""How a forest of `trees` is fitted: from which examples, in which bins, and by which splits."""

"""MReC-DFS: mining recurring concepts in a dynamic feature space."""

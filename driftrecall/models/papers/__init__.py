"""MReC-DFS and MAE as their papers have them, with their baselines."""

"""The methods that MReC-DFS is compared with in its section V-D, all over Naive Bayes."""

"""Naive Bayes over an open feature space: the base learner of both papers.

`bank.Bank` holds any number of models, and the compiled functions of `model` train and ask them.
"""

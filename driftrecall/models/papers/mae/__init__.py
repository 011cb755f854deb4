"""MAE and the chunk ensembles that it was compared with.

Jiang, Zhao and Lu, "Adaptive Ensemble with Human Memorizing Characteristics for Data Stream
Mining", Mathematical Problems in Engineering, 2015. `strategy` is the place to start.
"""

"""Every name and type that the present format version stores, in the words of `shapes.py`.

To rename something in the code, turn its key here into a `Renamed`. Any other change here changes
the format, and needs a step in `migrations/`. So does a new meaning for a stored number or bytes.
"""

from driftrecall.models.persistence.declaration import papers, recall
from driftrecall.models.persistence.declaration.stream import stream

STREAMS = {
    "recall": stream(recall.SETTINGS, recall.STATE),
    "mrec": stream(papers.MREC_SETTINGS, papers.MREC),
    "nb": stream({}, papers.NAIVE_BAYES),
    "window": stream(papers.WINDOW_SETTINGS, papers.WINDOW),
    "ddm": stream({}, papers.DDM),
    "dwm": stream(papers.DWM_SETTINGS, papers.DWM),
    "ozaboost": stream(papers.OZABOOST_SETTINGS, papers.OZABOOST),
    "mae": stream(papers.MAE_SETTINGS, papers.ENSEMBLE),
    "win": stream(papers.CHUNK_SETTINGS, papers.ENSEMBLE),
    "sea": stream(papers.ENSEMBLE_SETTINGS, papers.ENSEMBLE),
    "awe": stream(papers.ENSEMBLE_SETTINGS, papers.ENSEMBLE),
    "ace": stream(papers.ENSEMBLE_SETTINGS, papers.ACE),
    "majority": stream({}, papers.CLASS_COUNTS),
    "previous-label": stream({}, papers.CLASS_COUNTS),
}

"""MAE, the Memorizing Based Adaptive Ensemble: MDSM with MDSQ pruning and Ebbinghaus's curve.

Algorithm 1 runs in two halves. `ChunkEnsemble.run` gathers a chunk and builds its classifier
(step 2.1), and `KnowledgeRepository.answer` stores, recalls and forgets (steps 2.2 to 2.10).
"""

from typing import Annotated

from msgspec import Meta

from driftrecall.models.papers.mae.ensemble import ChunkEnsemble, Count, EnsembleSettings
from driftrecall.models.papers.mae.forgetting import ebbinghaus
from driftrecall.models.papers.mae.recall import mdsq, mdsq_and_newest
from driftrecall.models.papers.mae.repository import KnowledgeRepository


class MaeSettings(EnsembleSettings, frozen=True, kw_only=True):
    m: Count = 50  # The memory capacity: the most classifiers that are stored.
    alpha: Annotated[float, Meta(gt=0, le=100)] = 1.0  # The initial forgetting factor.
    always_newest: bool = False  # Whether the new classifier votes without having to be recalled.

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.k > self.m:
            raise ValueError(f"k ({self.k}) cannot exceed m ({self.m})")


class Mae(ChunkEnsemble[MaeSettings]):
    settings_type = MaeSettings

    def __init__(self, settings: MaeSettings) -> None:
        recall = mdsq_and_newest if settings.always_newest else mdsq
        repository = KnowledgeRepository(recall, ebbinghaus(settings.alpha), settings.k, settings.m)
        super().__init__(settings, repository)

"""What every forked worker finds done. Only the parent in `tests.forking` imports this."""

import gc

import pytest  # noqa: F401  Each fork imports the main script anew, and that imports pytest.

import driftrecall.agents.runtime.worker
import driftrecall.cli
import driftrecall.serving.server  # noqa: F401
from driftrecall.agents.runtime.rehearsal import rehearse
from driftrecall.models.registry import DEFAULT_STRATEGY

rehearse(DEFAULT_STRATEGY, {}, explain=1)
gc.freeze()

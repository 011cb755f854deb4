import pytest

from tests.deployments import Deployment


@pytest.fixture
def deployment(broker, prefix, tmp_path):
    with Deployment(broker, prefix, tmp_path) as deployment:
        yield deployment

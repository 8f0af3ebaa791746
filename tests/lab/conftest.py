import os

import docker
import pytest

from tests.services import missing

IMAGE = "sleuth-test-lab:local"


@pytest.fixture
def api(docker_engine):
    with docker.APIClient(os.environ["DOCKER_HOST"]) as client:
        if not client.images(IMAGE):
            missing(f"needs the image {IMAGE}: run .ci/docker start")
        yield client


@pytest.fixture
def project(tmp_path):
    """Writes files into a folder, and gives it as a repository."""
    from sleuth.index.repository import locate

    def project(files):
        root = tmp_path / "project"
        root.mkdir(exist_ok=True)
        for path, text in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(text if isinstance(text, bytes) else text.encode())
        return locate(root, tmp_path)

    return project

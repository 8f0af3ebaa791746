"""Two API processes and two workers, on services of their own, since tests stop them."""

import os
import shlex
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.http.harness import until
from tests.scripted import serving
from tests.services import require
from tests.tenants.harness import MARKS, Model, Process, add_tenants, environment

SCRIPTS = {"PostgreSQL": "postgres", "Redis": "redis", "Neo4j": "neo4j"}


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.model = Model()
        self.keys, self.apis, self.workers = {}, [], []

    def service(self, name, action):
        """Gives the variables that the script exports."""
        command = [Path(__file__).parents[2] / ".ci" / SCRIPTS[name], action, self.folder / name]
        env = os.environ | {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}
        said = subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True)
        return dict(word.split("=", 1) for word in shlex.split(said.stdout)[1:])

    def start(self, model_url, embedding_folder):
        with ThreadPoolExecutor() as pool:
            started = pool.map(self.service, SCRIPTS, ["start"] * 3)
            found = {name: value for each in started for name, value in each.items()}
        self.env = environment(
            model_url,
            home=self.folder / "home",
            embedding_model=embedding_folder,
            state_url=found["SLEUTH_TEST_POSTGRES_URL"],
            queue_url=found["SLEUTH_TEST_REDIS_URL"],
            store_url=found["SLEUTH_TEST_NEO4J_URL"],
            store_password=found["SLEUTH_TEST_NEO4J_PASSWORD"],
        )
        worker = "worker", "--lease", 5, "--grace", 2, "--concurrency", 4
        for number in (1, 2):
            self.apis.append(self._process(f"api{number}", "serve", "--port", 0))
            self.workers.append(self._process(f"worker{number}", *worker))
        self.keys = add_tenants(self.env, self.folder)
        self.mend()
        for tenant in MARKS:
            with self.client(tenant=tenant) as client:
                (job,) = client.get("/api/jobs").json()["jobs"]
                assert self.ended(client, job)["status"] == "done"
            shutil.rmtree(self.folder / tenant)  # no process has a checkout from here on

    def mend(self):
        for process in (*self.apis, *self.workers):
            if process.process.poll() is not None:
                process.start()
        for process in (*self.apis, *self.workers):
            process.ready()

    def client(self, api=0, tenant="acme"):
        return self.apis[api].client(self.keys[tenant])

    def ended(self, client, job):
        path = f"/api/jobs/{job['job_id']}"
        until(lambda: client.get(path).json()["ended_at"])
        return client.get(path).json()

    def worker_of(self, run_id):
        (worker,) = (worker for worker in self.workers if worker.ran(run_id))
        return worker

    def _process(self, name, *arguments):
        """Each has a home of its own, as on a machine of its own."""
        env = self.env | {"SLEUTH_HOME": str(self.folder / name)}
        return Process(env, self.folder / f"{name}.log", *arguments)


@pytest.fixture(scope="session")
def running_cluster(embedding_folder):
    require("SLEUTH_TEST_POSTGRES_URL", "PostgreSQL")
    require("SLEUTH_TEST_REDIS_URL", "Redis")
    libraries = require("SLEUTH_TEST_NEO4J_LIB", "Neo4j's libraries")
    with ExitStack() as stack:
        # Not under pytest's folder, which PostgreSQL's user may not enter.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sleuth-cluster-")))
        folder.chmod(0o711)
        (folder / "Neo4j").mkdir()
        (folder / "Neo4j/lib").symlink_to(libraries)
        cluster = Cluster(folder)
        for name in SCRIPTS:
            stack.callback(cluster.service, name, "stop")
        url = stack.enter_context(serving(cluster.model))
        stack.callback(lambda: [each.kill() for each in (*cluster.apis, *cluster.workers)])
        try:
            cluster.start(url, embedding_folder)
        except BaseException:
            for each in (*cluster.apis, *cluster.workers):
                print(*each.lines()[-15:], "", sep="\n")
            raise
        yield cluster


@pytest.fixture
def cluster(running_cluster):
    running_cluster.mend()
    yield running_cluster
    for process in (*running_cluster.apis, *running_cluster.workers):
        print(*process.lines()[-15:], "", sep="\n")
        assert [line for line in process.lines() if "exception" in line] == []

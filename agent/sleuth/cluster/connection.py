"""What every process of a cluster holds: the bus, and the checks of the three services."""

from contextlib import aclosing

from sleuth.cluster.bus import Bus
from sleuth.errors import UsageError
from sleuth.runs.readiness import Readiness
from sleuth.runs.services import Services
from sleuth.settings import Settings

SERVICES = {"state_url": "PostgreSQL", "queue_url": "Redis", "store_url": "Neo4j"}


class Cluster:
    def __init__(self, services: Services) -> None:
        settings = services.settings
        absent = [
            f"SLEUTH_{n.upper()} ({s})" for n, s in SERVICES.items() if not getattr(settings, n)
        ]
        if absent or not settings.queue_url:
            raise UsageError(f"Workers need all three services. Set {' and '.join(absent)}.")
        try:
            self.bus = Bus(settings.queue_url.get_secret_value())
        except (TypeError, ValueError):
            raise UsageError("SLEUTH_QUEUE_URL has an option that Redis does not take.") from None
        self.readiness = Readiness(services, Redis=self.bus.ping, workers=self.bus.require_worker)


async def check_queue(settings: Settings) -> None:
    cluster = Cluster(Services(settings))
    async with aclosing(cluster.bus):
        await cluster.readiness.require("Redis", "workers")

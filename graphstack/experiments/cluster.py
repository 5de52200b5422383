"""A Dask cluster as a backend of joblib.

joblib's own waits for ever on a call whose workers all died, and does the work on this machine
when the cluster has just one thread.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

from joblib.parallel import ParallelBackendBase

from graphstack.errors import GraphstackError, needing

SECONDS_TO_CONNECT = 10


class ClusterFailure(Exception):
    """A call that the cluster could not finish, through no error of the call."""


class Cluster(ParallelBackendBase):
    """Each call is a task that carries all it needs, so that Dask can give it to another worker."""

    supports_retrieve_callback = True

    def __init__(self, client: Any) -> None:
        super().__init__()
        self._client = client
        self._unfinished: set[Any] = set()

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(2, sum(self._client.nthreads().values()))  # joblib does one job by itself

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Any:
        future = self._client.submit(func, pure=False)
        self._unfinished.add(future)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Any) -> Any:
        from distributed import KilledWorker

        self._unfinished.discard(future)
        try:
            return future.result()
        except KilledWorker as error:
            raise ClusterFailure(
                "Every worker that was given one part died, perhaps for lack of memory"
            ) from error
        except CancelledError as error:
            raise ClusterFailure("The Dask scheduler stopped answering") from error

    def abort_everything(self, ensure_ready: bool = True) -> None:
        for future in list(self._unfinished):
            future.release()


@contextmanager
def cluster_at(scheduler: Any) -> Iterator[Cluster]:
    """`scheduler` is an address, or a client, which is left open."""
    with needing("dask", "--scheduler"):
        from distributed import Client
    with ExitStack() as stack:
        client = scheduler
        try:
            if not isinstance(client, Client):
                options = {"timeout": SECONDS_TO_CONNECT, "set_as_default": False}
                client = stack.enter_context(Client(scheduler, **options))
            client.wait_for_workers(1, timeout=SECONDS_TO_CONNECT)
        except (OSError, TypeError, ValueError) as error:
            raise GraphstackError(
                f"No Dask scheduler with a worker answers at {scheduler}. Start them with `dask "
                "scheduler` and `dask worker`, and give an address such as tcp://127.0.0.1:8786."
            ) from error
        yield Cluster(client)

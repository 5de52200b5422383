"""Running calls through joblib: on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from joblib.externals.loky.process_executor import TerminatedWorkerError

from graphstack.errors import GraphstackError
from graphstack.experiments.cluster import ClusterFailure, cluster_at

Result = TypeVar("Result")

_RESUME = "Finished parts are kept: run the same experiment again to go on"


def as_finished(
    calls: Sequence[Callable[[], Result]], n_jobs: int, scheduler: Any
) -> Generator[Result, None, None]:
    """The results of the calls, in the order in which they finish."""
    if not calls:
        return
    try:
        if scheduler is None:
            yield from _in_parallel(calls, min(effective_n_jobs(n_jobs), len(calls)), None)
        else:
            with cluster_at(scheduler) as cluster:
                yield from _in_parallel(calls, -1, cluster)
    except TerminatedWorkerError as error:
        raise GraphstackError(
            f"A worker was killed, perhaps for lack of memory. {_RESUME}, with fewer --jobs."
        ) from error
    except ClusterFailure as error:
        raise GraphstackError(f"{error}. {_RESUME}.") from error


def _in_parallel(
    calls: Sequence[Callable[[], Result]], n_jobs: int, backend: Any
) -> Iterator[Result]:
    # joblib would map large arrays read-only, and numba would compile again for those.
    options = {"batch_size": 1, "max_nbytes": None, "return_as": "generator_unordered"}
    parallel = Parallel(n_jobs, backend, **options)
    with closing(parallel(delayed(call)() for call in calls)) as results:
        yield from results

"""What every job starts from: its table's `Dataset`, a seed, and threads."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from inspect import cleandoc
from typing import Any, TypeVar

from nearkin.data.dataset import Dataset
from nearkin.data.features import Extremes
from nearkin.data.metric import Floats
from nearkin.data.reading import read_dataset
from nearkin.data.roles import Choices
from nearkin.data.sampling import RandomState, seed_of
from nearkin.kernels.workers import Workers, current_workers

Documented = TypeVar("Documented", bound=Callable[..., Any])
_CELLS_WORTH_A_KERNEL = 2**17


class Options(Choices, total=False):
    """n_jobs: The number of threads; -1, the default, is one per core.
    progress: Whether to show progress on standard error.
    random_state: Seeds every sample that is drawn, as in scikit-learn; 0 by default.
    """

    n_jobs: int | None
    progress: bool
    random_state: RandomState


def with_options(job: Documented) -> Documented:
    """List the keywords that all jobs share in this one's help."""
    parts = job.__doc__, Choices.__doc__, Options.__doc__
    job.__doc__ = "{}\n\n{}\n{}".format(*(cleandoc(part or "") for part in parts))
    return job


@dataclass(frozen=True, eq=False)
class Job:
    data: Dataset
    seed: int
    n_jobs: int | None
    progress: bool

    @classmethod
    def start(cls, X: Any, options: Mapping[str, Any], y: Any = None, **reading: Any) -> "Job":
        """`reading` is passed on to `read_dataset`."""
        choices = dict(options)
        n_jobs, progress = choices.pop("n_jobs", -1), choices.pop("progress", False)
        seed = seed_of(choices.pop("random_state", 0))
        with Workers(n_jobs, progress, "Reading the table"):
            return cls(
                read_dataset(X, choices, y, measure=_extremes, **reading), seed, n_jobs, progress
            )

    def without_target(self) -> "Job":
        """For a job that no label has a say in."""
        sizes = self.data.sizes
        data = replace(self.data, target=None, codes=[None] * len(sizes), labelled_sizes=sizes)
        return replace(self, data=data)

    def workers(self, stage: str = "") -> Workers:
        return Workers(self.n_jobs, self.progress, stage)


def _extremes(values: Floats) -> Extremes:
    if values.size < _CELLS_WORTH_A_KERNEL:
        return Extremes.of(values)
    from nearkin.kernels.passes import extremes_of  # Numba is slow to import.

    return extremes_of(values, current_workers())

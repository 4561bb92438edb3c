"""The positive region: rows whose neighbours all share their label."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Unpack

from nearkin.docstrings import with_shared_parameters
from nearkin.job import Job, Options
from nearkin.models.scaling import Scale
from nearkin.neighbors import workers
from nearkin.neighbors.conflicts.engine import RegionMethod
from nearkin.neighbors.metric import Ball, MetricName
from nearkin.results import TABLE, Result
from nearkin.rough.conflicts import Conflicts, find_conflicts
from nearkin.rough.problem import Problem, Settings
from nearkin.schema.dataset import Dataset
from nearkin.schema.target import Target


@dataclass(frozen=True, eq=False, repr=False)
class Region(Result):
    """The positive region of a table at one radius, as `positive_region` returns it.

    For a Dask table, the masks are Dask arrays.

    Attributes
    ----------
    positive : ndarray of bool
        Whether each input row is positive. A row without a label is not.
    dependency : float
        The share of the labelled rows that are positive.
    radius : float
        The radius that was given, or else the one chosen.
    metric : str
        The metric that was used.
    precision : float
        The share of a positive row's neighbourhood that must have its label.
    distances_computed : int
        How many pairs of rows were compared.
    notices : tuple of str
        What was left out, rescaled or chosen on the caller's behalf.

    Examples
    --------
    >>> import nearkin
    >>> region = nearkin.positive_region([[0.0], [0.1], [0.2], [1.0]], list("aabb"), radius=0.1)
    >>> region.dependency
    0.5
    >>> region.boundary
    array([False,  True,  True, False])
    >>> sorted(region.conflicts.rows.tolist())
    [1, 2]
    """

    positive: Any
    dependency: float
    radius: float
    metric: MetricName
    precision: float
    distances_computed: int
    notices: tuple[str, ...]
    target: Target = field(repr=False)
    problem: Problem = field(repr=False, metadata=TABLE)

    @property
    def data(self) -> Dataset:
        """The table as it was read, which reports draw on."""
        return self.problem.job.data

    @property
    def boundary(self) -> Any:
        """A mask of the labelled rows that are not positive."""
        return self.target.labelled & ~self.positive

    @cached_property
    def conflicts(self) -> Conflicts:
        """The `Conflicts`: suspected wrong labels and boundary pairs, computed on first use."""
        return find_conflicts(self.problem, self.target, self.boundary)

    def lower(self, label: object) -> Any:
        """Find the lower approximation of a class, which is its positive rows.

        Parameters
        ----------
        label : object
            The class.

        Returns
        -------
        ndarray of bool
            A mask over the input rows.

        Examples
        --------
        >>> import nearkin
        >>> region = nearkin.positive_region([[0.0], [0.1], [0.2], [1.0]], list("aabb"), 0.1)
        >>> region.lower("a")
        array([ True, False, False, False])
        """
        return self.positive & (self.target.codes == self.target.code_of(label))

    def upper(self, label: object) -> Any:
        """Find the upper approximation of a class: the rows whose neighbourhood touches it.

        Parameters
        ----------
        label : object
            The class.

        Returns
        -------
        ndarray of bool
            A mask of the rows in whose neighbourhood the class has a share above 1 − precision.

        Examples
        --------
        >>> import nearkin
        >>> region = nearkin.positive_region([[0.0], [0.1], [0.2], [1.0]], list("aabb"), 0.1)
        >>> region.upper("a")
        array([ True,  True,  True, False])
        """
        problem, code = self.problem, self.target.code_of(label)
        with problem.job.workers("Finding the upper approximation"):
            return problem.space.upper(code, self.boundary, problem.ball)

    def dependency_at(self, radius: float) -> float:
        """Compute the dependency of the same table at another radius.

        Parameters
        ----------
        radius : float
            The other radius, in scaled units.

        Returns
        -------
        float
            The share of the labelled rows that are positive at that radius.

        Examples
        --------
        >>> import nearkin
        >>> region = nearkin.positive_region([[0.0], [0.1], [0.2], [1.0]], list("aabb"), 0.1)
        >>> region.dependency_at(0.05)
        1.0
        """
        problem, ball = self.problem, Ball.of(radius, self.metric)
        with problem.job.workers("Trying another radius"):
            return problem.mean_score(ball, problem.varying)


@with_shared_parameters
def positive_region(
    X: Any,
    y: Any = None,
    radius: float | None = None,
    metric: MetricName = "euclidean",
    scale: Scale = "auto",
    method: RegionMethod = "auto",
    *,
    precision: float = 1.0,
    **options: Unpack[Options],
) -> Region:
    """Find the rows that have no neighbour of another class.

    A row's neighbourhood is every row within `radius` of it. The positive region is the rows whose
    neighbourhood has only their own label, and the other labelled rows are the boundary.

    Parameters
    ----------
    %(X, y, radius, metric, scale, method, precision, options)

    Returns
    -------
    Region
        The positive rows and their share, with the conflicts and each class's approximations.

    See Also
    --------
    reduct : Finds few columns that give the same positive region.
    neighborhoods : Lists every pair of neighbours.

    References
    ----------
    Q. Hu, D. Yu, J. Liu and C. Wu, "Neighborhood rough set based heterogeneous feature subset
    selection", Information Sciences, 2008, pp. 3577–3594.

    Y. Liu, W. Huang, Y. Jiang and Z. Zeng, "Quick attribute reduct algorithm for neighborhood rough
    set model", Information Sciences 271, 2014, pp. 65–81. It describes the search by buckets.

    Examples
    --------
    >>> import nearkin
    >>> nearkin.positive_region([[0.0], [0.1], [0.2], [1.0]], ["a", "a", "b", "b"], 0.1).positive
    array([ True, False, False,  True])
    """
    settings = Settings(radius, metric, scale, method, precision)
    job = Job.start(X, options, y, needs_label=True)
    with job.workers():
        problem = Problem.prepare(job, settings)
        workers.begin("Finding the positive region")
        positive, positives, distances = problem.space.positive(problem.ball, method)
    return Region(
        positive=positive,
        dependency=positives / job.data.labelled_rows,
        radius=problem.radius,
        metric=metric,
        precision=precision,
        distances_computed=distances,
        notices=problem.notices,
        target=job.data.classes,
        problem=problem,
    )

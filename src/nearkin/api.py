"""The library's entry points: the jobs, joined to Dask and to the reports above them."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from nearkin.description import describe as _describe
from nearkin.rare.discovery.discover import discover as _discover
from nearkin.rare.explain import explain as _explain
from nearkin.rare.find import Index as Index
from nearkin.rare.find import find as _find
from nearkin.results import register_renderer
from nearkin.review.apply import apply_review as _apply_review
from nearkin.review.review import Review as Review
from nearkin.rough.radius_study import compare_radii as _compare_radii
from nearkin.rough.reduct import reduct as _reduct
from nearkin.rough.region import positive_region as _positive_region
from nearkin.selection.select import check_selection as _check_selection
from nearkin.selection.select import select as _select

Function = TypeVar("Function", bound=Callable[..., Any])


def _also_on_dask(job: Function) -> Function:
    place = job.__code__.co_varnames.index("X")

    @functools.wraps(job)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        given = [_as_table(each) if at == place else each for at, each in enumerate(args)]
        tables = {key: _as_table(kwargs[key]) for key in ("X", "against") if key in kwargs}
        return job(*given, **kwargs | tables)

    wrapper.__module__ = __name__  # where pickle will look for it
    return cast(Function, wrapper)


def _as_table(X: Any) -> Any:
    if not hasattr(type(X), "__dask_graph__"):
        return X
    from nearkin.distributed import DaskTable

    return DaskTable(X)


def _notebook_view(result: object) -> str | None:
    from nearkin.report.export import notebook_view  # Reports are slow to import.

    return notebook_view(result)


register_renderer(_notebook_view)
describe = _also_on_dask(_describe)
positive_region = _also_on_dask(_positive_region)
reduct = _also_on_dask(_reduct)
compare_radii = _also_on_dask(_compare_radii)
select = _also_on_dask(_select)
check_selection = _also_on_dask(_check_selection)
find = _also_on_dask(_find)
discover = _also_on_dask(_discover)
explain = _also_on_dask(_explain)
apply_review = _also_on_dask(_apply_review)

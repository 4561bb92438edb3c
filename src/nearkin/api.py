"""The jobs that also run on a cluster. All that differs is the table that they are given."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from nearkin.description import describe as _describe
from nearkin.rare.discover import discover as _discover
from nearkin.rare.explain import explain as _explain
from nearkin.rare.find import find as _find
from nearkin.rough.reduct import reduct as _reduct
from nearkin.rough.region import positive_region as _positive_region
from nearkin.selection.select import check_selection as _check_selection
from nearkin.selection.select import select as _select
from nearkin.study import compare_radii as _compare_radii

Function = TypeVar("Function", bound=Callable[..., Any])


def _also_on_dask(job: Function) -> Function:
    @functools.wraps(job)
    def door(X: Any, *args: Any, **kwargs: Any) -> Any:
        if hasattr(type(X), "__dask_graph__"):
            from nearkin.distributed import SpreadTable

            X = SpreadTable(X)
        return job(X, *args, **kwargs)

    door.__module__ = __name__  # where pickle will look for it
    return cast(Function, door)


describe = _also_on_dask(_describe)
positive_region = _also_on_dask(_positive_region)
reduct = _also_on_dask(_reduct)
compare_radii = _also_on_dask(_compare_radii)
select = _also_on_dask(_select)
check_selection = _also_on_dask(_check_selection)
find = _also_on_dask(_find)
discover = _also_on_dask(_discover)
explain = _also_on_dask(_explain)

"""The jobs that also run on a cluster: a Dask table goes to `distributed`, any other stays here."""

import functools
import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar, cast

from nearkin.rare.find import find as _find
from nearkin.rough.reduct import reduct as _reduct
from nearkin.rough.region import positive_region as _positive_region
from nearkin.selection.check import check_selection as _check_selection
from nearkin.selection.select import select as _select

Job = TypeVar("Job", bound=Callable[..., Any])


def _also_on_dask(local: Job, module: str) -> Job:
    """`local`, under its own signature. Its namesake in `module` gets every argument by name."""

    @functools.wraps(local)
    def job(*args: Any, **kwargs: Any) -> Any:
        if not hasattr(type(args[0] if args else kwargs.get("X")), "__dask_graph__"):
            return local(*args, **kwargs)
        call = inspect.signature(local).bind(*args, **kwargs)
        call.apply_defaults()
        namesake = getattr(import_module(f"nearkin.distributed.{module}"), local.__name__)
        return namesake(**call.arguments)

    job.__module__ = __name__  # where pickle will look for it
    return cast(Job, job)


positive_region = _also_on_dask(_positive_region, "region")
reduct = _also_on_dask(_reduct, "reduct")
select = _also_on_dask(_select, "select")
check_selection = _also_on_dask(_check_selection, "select")
find = _also_on_dask(_find, "find")

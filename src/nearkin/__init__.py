"""Answer questions about a table from each row's neighbours."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nearkin.api import check_selection as check_selection
    from nearkin.api import find as find
    from nearkin.api import positive_region as positive_region
    from nearkin.api import reduct as reduct
    from nearkin.api import select as select
    from nearkin.errors import InputError as InputError
    from nearkin.estimators import NeighborhoodClassifier as NeighborhoodClassifier
    from nearkin.estimators import NeighborhoodSelector as NeighborhoodSelector
    from nearkin.estimators import ReductSelector as ReductSelector
    from nearkin.rare.explain import Explanation as Explanation
    from nearkin.rare.explain import explain as explain
    from nearkin.rare.found import Found as Found
    from nearkin.rare.index import Index as Index
    from nearkin.review.apply import Applied as Applied
    from nearkin.review.apply import apply_review as apply_review
    from nearkin.review.review import Review as Review
    from nearkin.rough.conflicts import Conflicts as Conflicts
    from nearkin.rough.reduct import Reduct as Reduct
    from nearkin.rough.region import Region as Region
    from nearkin.rough.relation import neighborhoods as neighborhoods
    from nearkin.selection.check import Holdout as Holdout
    from nearkin.selection.select import Selection as Selection
    from nearkin.tables.read import read_table as read_table
    from nearkin.tables.table import Table as Table

# Names load on first use, so that importing the package costs nothing.
_HOMES = {
    "InputError": "errors",
    "Table": "tables.table",
    "read_table": "tables.read",
    "neighborhoods": "rough.relation",
    "Region": "rough.region",
    "positive_region": "api",
    "Conflicts": "rough.conflicts",
    "Reduct": "rough.reduct",
    "reduct": "api",
    "Selection": "selection.select",
    "select": "api",
    "Holdout": "selection.check",
    "check_selection": "api",
    "Found": "rare.found",
    "find": "api",
    "Index": "rare.index",
    "Review": "review.review",
    "Applied": "review.apply",
    "apply_review": "review.apply",
    "Explanation": "rare.explain",
    "explain": "rare.explain",
    "NeighborhoodClassifier": "estimators",
    "NeighborhoodSelector": "estimators",
    "ReductSelector": "estimators",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nearkin' has no attribute {name!r}")
    return getattr(import_module(f"nearkin.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""Which summary belongs to which of the library's results."""

from nearkin.rare.explain import Explanation, explain
from nearkin.rare.found import Found
from nearkin.report.conflicts import summarise_region
from nearkin.report.explanation import summarise_explanation
from nearkin.report.found import summarise_found
from nearkin.report.origin import Origin
from nearkin.report.reduct import summarise_reduct
from nearkin.report.selection import summarise_selection
from nearkin.report.summary import Summary
from nearkin.rough.reduct import Reduct
from nearkin.rough.region import Region
from nearkin.selection.select import Selection


def summarise(result: object) -> Summary | None:
    """Return the summary of a result from a call in Python, if its kind has one."""
    match result:
        case Region():
            return summarise_region(result, Origin())
        case Reduct():
            return summarise_reduct(result, Origin())
        case Selection():
            return summarise_selection(result, Origin())
        case Found():
            return summarise_found(result, explain(result.features, result.members), Origin())
        case Explanation():
            return summarise_explanation(result)
    return None

"""Categories that differ only in letter case, in width or by a last full stop."""

import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from nearkin.io.names import quoted
from nearkin.io.options import Case


def folded(category: str) -> str:
    return unicodedata.normalize("NFKC", category).casefold().removesuffix(".")


@dataclass
class CaseVariants:
    """Merges or keeps one table's case variants, and holds the notices about them.

    Unless `case` says which, variants in a file are ambiguous, since people type files. A frame's
    categories are what a program made, and stay apart.
    """

    case: Case | None
    is_file: bool
    has_merged: bool = False
    notices: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    def settled(self, name: object, counts: Counter[Any]) -> Counter[Any]:
        """The categories' `counts`, with those that are merged under their commonest spelling."""
        alike: dict[str, list[str]] = {}
        texts = [c for c in counts if isinstance(c, str)] if self.case != "keep" else []
        joined = "\0".join(texts)  # Most columns of many ids are settled by one look at them all.
        if joined.isascii() and "." not in joined and joined in (joined.lower(), joined.upper()):
            return counts
        for category in texts:
            alike.setdefault(folded(category), []).append(category)
        groups = (sorted(same) for same in alike.values() if len(same) > 1)
        variants = sorted(sorted(same, key=counts.__getitem__, reverse=True) for same in groups)
        if not variants:
            return counts
        shown = "; ".join(" and ".join(map(quoted, categories[:4])) for categories in variants[:3])
        if self.case == "merge":
            self.notices.append(f"Merged spellings in {quoted(name)}: {shown}.")
            commonest = {variant: same[0] for same in variants for variant in same}
            self.has_merged, merged = True, Counter[Any]()
            for category, count in counts.items():
                merged[commonest.get(category, category)] += count
            return merged
        found = f"Column {quoted(name)} has levels that differ only in letter case or a like detail"
        if self.is_file:
            self.doubts.append(
                f"{found}: {shown}. Use --case merge if they are the same, --case keep if not "
                '(case="merge" or case="keep" in Python).'
            )
        else:
            self.notices.append(f'{found}: {shown}. They stay apart; case="merge" makes them one.')
        return counts

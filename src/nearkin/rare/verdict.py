"""What may be said of a group's isolation, in words."""

from typing import ClassVar

from nearkin.rare import constants as fitted


class JudgedGroup:
    """The verdict that `Found` and `RareGroup` share."""

    isolation: float
    is_clearly_apart: bool
    _ROWS: ClassVar[str]
    _IF_ORDINARY: ClassVar[str]

    @property
    def is_ordinary(self) -> bool:
        """Whether `isolation` is so low that nothing suggests a group of its own."""
        return self.isolation < fitted.ORDINARY

    @property
    def verdict(self) -> str:
        """`isolation` in plain words, judged against what this table's other rows get."""
        if self.is_clearly_apart:
            return f"{self._ROWS} form a small group that stands clearly apart from the rest."
        if self.isolation >= fitted.CLEARLY_APART:
            return f"{self._ROWS} form a small group, but other rows often form one as distinct."
        if not self.is_ordinary:
            return f"{self._ROWS} stand somewhat apart from the rest, but their edge is unsure."
        return self._IF_ORDINARY

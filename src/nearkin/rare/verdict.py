"""What may be said of a group, in words."""

from nearkin.rare import constants as fitted


def is_ordinary(isolation: float) -> bool:
    return isolation < fitted.ORDINARY


def verdict_on(isolation: float, is_clearly_apart: bool, if_ordinary: str) -> str:
    if is_clearly_apart:
        return "These rows form a small group that stands clearly apart from the rest."
    if isolation >= fitted.CLEARLY_APART:
        return "These rows form a small group, but other rows here often form one as distinct."
    if not is_ordinary(isolation):
        return "These rows stand somewhat apart from the rest, but the group's edge is unsure."
    return if_ordinary

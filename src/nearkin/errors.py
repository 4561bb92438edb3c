"""The one error that bad input raises, and checks that many calls share."""

from collections.abc import Collection
from importlib.util import find_spec
from numbers import Integral


class InputError(ValueError):
    """The input cannot be used. The message names the cause and, where there is one, the fix.

    Examples
    --------
    >>> import nearkin
    >>> try:
    ...     nearkin.describe({"kg": [70, 62, 81]}, ignore="height")
    ... except nearkin.InputError as error:
    ...     print("height" in str(error))
    True
    """


# What reading JSON of an unexpected shape can raise.
DAMAGE = ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError


def check_count(name: str, value: object, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def needs_extra(extra: str, what: str, *modules: str) -> None:
    """Refuse `what` unless the `modules` of one of the package's extras are installed."""
    if not all(map(find_spec, modules)):
        raise InputError(
            f'{what} needs the {extra} extra. In nearkin\'s folder, run: pip install ".[{extra}]"'
        )

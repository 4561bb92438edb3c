"""The roles that a column can have, and the reasons for which it gets one."""

from typing import Literal, NamedTuple

from nearkin.io.names import listed
from nearkin.schema.columns import Name

Role = Literal["number", "date", "nominal", "text", "clock", "group", "key", "label", "ignored"]


class RoleDecision(NamedTuple):
    """What a column is taken to be, and why.

    Attributes
    ----------
    role : str
        One of the roles in `Description`.
    reason : str
        Why the column has it.
    change : str
        The keyword that changes it, or an empty string.

    Examples
    --------
    >>> import nearkin
    >>> nearkin.describe({"kg": [70.5, 62, 81]}).schema.decisions["kg"]
    RoleDecision(role='number', reason='it holds numbers', change='nominal')
    """

    role: Role
    reason: str
    change: str


Decisions = dict[Name, RoleDecision]

BY_KIND: dict[str, RoleDecision] = {
    "number": RoleDecision("number", "it holds numbers", "nominal"),
    "date": RoleDecision("date", "it holds dates", "time"),
    "nominal": RoleDecision("nominal", "it holds words or codes that repeat", "ignore"),
}
TEXT = RoleDecision("text", "its cells are made of words", "nominal")
UNSURE = RoleDecision("nominal", "its few values may be subjects or categories", "group")
DERIVED = RoleDecision("number", "derived by per", "")
NOT_LEARNED = RoleDecision("ignored", "not learned from", "")

# Each of these leaves a column out although the user did not ask for that, and so gets a notice.
_LEFT_OUT = {
    DISTINCT_TEXT := RoleDecision("key", "mostly distinct text", "nominal"),
    COUNTER := RoleDecision("key", "a row counter", "keep"),
    STORED_INDEX := RoleDecision("key", "a stored index", "keep"),
    LONG_IDS := RoleDecision("key", "mostly distinct numbers, too long to be amounts", "keep"),
    TRANSIENT_IDS := RoleDecision(
        "key", "ids of processes or requests, which do not recur", "keep"
    ),
    PORTS := RoleDecision("key", "ephemeral ports", "keep"),
    SPLIT := RoleDecision("key", "its fields are compared instead", "keep"),
    CLOCK := RoleDecision("clock", "the time at which a row was recorded", "keep"),
    FILES_LABEL := RoleDecision("ignored", "the file's own label", "keep"),
    FILE_SAYS := RoleDecision("ignored", "the file says so", "keep"),
    SUBJECTS := RoleDecision(
        "group", "repeated subjects, which a check holds out whole", "nominal"
    ),
    SUBJECTS_BY_VALUES := RoleDecision(
        "group", "subjects, since the rows of each share a label and lie together", "keep"
    ),
    REPEATED_ID := RoleDecision(
        "group", "an id that repeats, so a check holds its rows out together", "keep"
    ),
}


def inferred_role_notices(decisions: Decisions) -> list[str]:
    """A sentence for each reason by which columns got an unusual role, with the way back."""
    left_out: dict[RoleDecision, list[Name]] = {}
    for name, decision in decisions.items():
        if decision in _LEFT_OUT:
            left_out.setdefault(decision, []).append(name)
    notices = [
        f"Left out {listed(names)} ({why.reason}); --{why.change} or {why.change}= brings "
        f"{'it' if len(names) == 1 else 'one'} back."
        for why, names in left_out.items()
    ]
    if texts := [name for name, decision in decisions.items() if decision == TEXT]:
        notices.append(
            f"Took {listed(texts)} as text, which a search compares by its words and other jobs "
            "leave out; --nominal or nominal= compares whole cells."
        )
    return notices

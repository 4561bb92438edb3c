"""Commands whose shared options come as one object, and whose list flags take several words."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Any, get_type_hints

import typer
from typer.core import TyperCommand

_LIKE_A_PATH = re.compile(r"-|.*\.[A-Za-z]\w*|.*[/\\].*")


class ListCommand(TyperCommand):
    """A command that takes `--ignore a b` to mean `--ignore a --ignore b`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Repeat each list flag before its further values, then parse as usual.

        If that would leave no FILE, it is the last such value that is spelled like a path, or
        else the last of all. What exists on disk has no say.
        """
        params: list[Any] = self.params
        options = {flag: p for p in params if p.param_type_name == "option" for flag in p.opts}
        lacking = sum(p.param_type_name == "argument" for p in params)
        further: dict[int, str] = {}  # by a word's place, the flag that it follows
        flag, is_value = "", False
        for place, word in enumerate(args):
            if is_value:
                is_value = False
            elif word.startswith("-") and word[1:2] not in "0123456789" and word != "-inf":
                given = options.get(word)
                flag = word if given and given.multiple else ""
                is_value = bool(given and not given.is_flag)
            elif flag:
                further[place] = flag
            else:
                lacking -= 1
        likeliest = sorted(further, key=lambda at: (bool(_LIKE_A_PATH.fullmatch(args[at])), at))
        for place in likeliest[::-1][: max(lacking, 0)]:
            del further[place]
        spread = [[further[at], word] if at in further else [word] for at, word in enumerate(args)]
        return super().parse_args(ctx, [word for words in spread for word in words])


def add_command(app: typer.Typer, function: Callable[..., None]) -> None:
    """Register a command whose first parameter is a dataclass, such as `TableOptions`."""
    first, *own = inspect.signature(function, eval_str=True).parameters.values()
    shared = get_type_hints(first.annotation, include_extras=True)
    common = [
        parameter.replace(annotation=shared[parameter.name])
        for parameter in inspect.signature(first.annotation).parameters.values()
    ]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *common)]

    @functools.wraps(function)
    def command(**given: Any) -> None:
        options = first.annotation(**{field: given.pop(field) for field in shared})
        function(options, **given)

    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command(cls=ListCommand)(command)

"""Turning a command line into a `Command`, with flags that take several values."""

import re
from inspect import Parameter, Signature
from typing import Any, get_type_hints

import typer
from typer.core import TyperCommand

from nearkin.cli.command import Command, DaskCommand
from nearkin.cli.options import DIALECTS

_LIKE_A_PATH = re.compile(r"-|.*\.[A-Za-z]\w*|.*[/\\].*")


class _ListParser(TyperCommand):
    """Takes `--ignore a b` to mean `--ignore a --ignore b`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Repeat each list flag before its further values, then parse as usual.

        If that would leave no FILE, it is the last such value that is spelled like a path, or
        else the last of all. The disk is not consulted.
        """
        args = self._with_dialect(args)
        values, lacking = self._further_values(args)
        likeliest = sorted(values, key=lambda at: (bool(_LIKE_A_PATH.fullmatch(args[at])), at))
        for position in likeliest[::-1][: max(lacking, 0)]:
            del values[position]
        spread = [[values[at], word] if at in values else [word] for at, word in enumerate(args)]
        return super().parse_args(ctx, [word for words in spread for word in words])

    def _with_dialect(self, args: list[str]) -> list[str]:
        """Give a bare --sql an empty value. It takes a next word that nothing else would."""
        if "--sql" not in args:
            return args
        at = args.index("--sql")
        bare, following = [*args[:at], "--sql=", *args[at + 1 :]], "".join(args[at + 1 : at + 2])
        is_spare = following[:1].isalpha() and self._further_values(bare)[1] < 0
        return args if following in DIALECTS or is_spare else bare

    def _further_values(self, args: list[str]) -> tuple[dict[int, str], int]:
        """Find the words that follow a list flag's first value.

        Return the flag of each by its position, and how many positional arguments are not given.
        """
        params: list[Any] = self.params
        options = {flag: p for p in params if p.param_type_name == "option" for flag in p.opts}
        lacking = sum(p.param_type_name == "argument" for p in params)
        further: dict[int, str] = {}
        flag, is_value = "", False
        for position, word in enumerate(args):
            if is_value:
                is_value = False
            elif word.startswith("-") and word[1:2] not in "0123456789" and word != "-inf":
                given = options.get(word)
                flag = word if given and given.multiple else ""
                is_value = bool(given and not given.is_flag)
            elif flag:
                further[position] = flag
            else:
                lacking -= 1
        return further, lacking


def add_command(app: typer.Typer, kind: type[Command]) -> None:
    """Register `FindCommand` as `find`, with its own flags before the shared ones."""
    flags, shared, types = kind.flags(), DaskCommand.flags(), get_type_hints(kind)

    def command(**given: Any) -> None:
        kind(**given).run()

    parameters = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=flags[name], annotation=types[name])
        for name in sorted(flags, key=lambda name: name in shared)
    ]
    command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    name = kind.__name__.removesuffix("Command").lower()
    app.command(name, cls=_ListParser, help=kind.__doc__)(command)

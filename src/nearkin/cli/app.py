"""The entry point: the list of commands, and how a run ends when it goes wrong."""

import io
import sys
from typing import NoReturn

import typer

from nearkin.cli.columns import ConflictsCommand, DescribeCommand, ReductCommand, SelectCommand
from nearkin.cli.demo import demo
from nearkin.cli.interrupt import exit_on_interrupt
from nearkin.cli.options import option
from nearkin.cli.parsing import add_command
from nearkin.cli.review import ApplyCommand, ReviewCommand
from nearkin.cli.search import DiscoverCommand, FindCommand
from nearkin.errors import InputError
from nearkin.report import terminal

BAD_INPUT = 2

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
_ON_COLUMNS = DescribeCommand, ConflictsCommand, ReductCommand, SelectCommand
for command in (*_ON_COLUMNS, DiscoverCommand, FindCommand, ReviewCommand, ApplyCommand):
    add_command(app, command)
app.command()(demo)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"nearkin {version('nearkin')}")
        raise typer.Exit


@app.callback()
def _nearkin(
    version: bool = option("Show the version.", "", "--version", callback=_show_version),
) -> None:
    """Answer questions about a table from each row's neighbours. Start with: nearkin demo"""


def main() -> None:
    """Run the command in `sys.argv`. Bad input ends in a message and exit code 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The locale may lack some characters.
    with exit_on_interrupt():
        try:
            app(prog_name="nearkin")
        except InputError as error:
            _exit_with_error(str(error))
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else error
            _exit_with_error(f"{cause}.")
        except MemoryError as error:
            _exit_with_error(f"Out of memory. Use fewer rows or columns. {error}".strip())


def _exit_with_error(message: str) -> NoReturn:
    terminal.notify([f"Error: {message}"], "red")
    sys.exit(BAD_INPUT)

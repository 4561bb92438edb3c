"""The `demo` command."""

from pathlib import Path

from nearkin.cli.options import option
from nearkin.errors import InputError
from nearkin.io.writing import check_output, write_text
from nearkin.report import terminal
from nearkin.report.summary import Advice, Facts

_ON_YOUR_OWN_FILE = (
    Advice("Few columns that tell your classes apart:", "nearkin reduct FILE --label COLUMN"),
    Advice("Its small groups, with no example:", "nearkin discover FILE"),
    Advice("The rows like one odd row, counted from 0:", "nearkin find FILE --seed ROW"),
)
_SAVE = option("Write both tables, and a report of each kind, here.", "DIR")


def demo(save: Path | None = _SAVE) -> None:
    """Watch both jobs on two real tables."""
    from nearkin.report.demo import Demo, cancer_table, digits_table

    example = Demo(cancer_table(), digits_table())
    if save is not None:
        save.mkdir(parents=True, exist_ok=True)
        _save_table(example.cancer.write_csv(), save / "cancer.csv")
        _save_table(example.digits.write_csv(), save / "digits.csv")
    screen = terminal.console()
    terminal.show_blocks(example.story(), screen)
    if save is not None:
        from nearkin.report.html import page

        written = [("table", str(save / name)) for name in ("cancer.csv", "digits.csv")]
        for path, summary, command in example.reports(save / "cancer.csv", save / "digits.csv"):
            write_text(page(summary, command), path)
            written.append(("report", str(path)))
        terminal.show_blocks([Facts(written, "Saved")], screen)
    terminal.show_advice("Now try your own file", _ON_YOUR_OWN_FILE, screen)


def _save_table(text: str, path: Path) -> None:
    check_output(path)
    if path.exists() and path.read_bytes() != text.encode():
        raise InputError(f"{path} exists and is not the demo's table. Save to another folder.")
    write_text(text, path)

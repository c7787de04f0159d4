"""Options, checks and terminal output that commands share."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from seaglint.errors import SeaglintError, redact

Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object to a line.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="A sensor's setting, as in a configuration file: --set input.width=346."
    ),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace output files that exist.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Processes to use. Default: one for each core.")]
Scheduler = Annotated[str | None, typer.Option(help="Address of a Dask scheduler to use instead of local processes.")]


def check_outputs(
    paths: Iterable[Path],
    overwrite: bool,
    sources: Iterable[str] = (),
    *,
    allow_pipes: bool = False,
    new_folder: Path | None = None,
) -> None:
    """Refuse, before any work, an output that cannot be written or would destroy something."""
    taken = {_identity(Path(source)) for source in sources}
    for path in paths:
        if _identity(path) in taken:
            raise SeaglintError(f"{path} is also an input or another output; choose another name")
        taken.add(_identity(path))
        if path.is_dir() or (path.exists() and not path.is_file() and not allow_pipes):
            raise SeaglintError(f"{path} is not a file; name the file to write")
        if path.is_file() and not overwrite:
            raise SeaglintError(f"{path} exists; choose another name, or add --overwrite to replace it")
        folder = path.parent.parent if path.parent == new_folder and not path.parent.exists() else path.parent
        if not folder.is_dir():
            raise SeaglintError(f"cannot write {path}: there is no folder {folder}")


def _identity(path: Path) -> tuple[int, int] | str:
    """The same for every name of one file, hard links included."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def warn(text: str) -> None:
    print(f"seaglint: {redact(text)}", file=sys.stderr, flush=True)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float | None], None]]:
    """Yield a function that takes the share done. The bar shows in a terminal only."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(escape(label), total=None)
        yield lambda share: None if share is None else bar.update(task, total=1, completed=share)

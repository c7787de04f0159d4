"""The `seaglint` command. Commands parse, call and print, and import what they need only when they run."""

import gc
import os
import sys

import typer

from seaglint.cli import daemon, detect, listening, recordings, studies
from seaglint.cli.common import warn
from seaglint.errors import SeaglintError

app = typer.Typer(
    help="Find flickering lights behind glare, and floating objects among waves.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (daemon, detect, listening, recordings, studies):
    app.add_typer(commands.app)


def main() -> None:
    for library in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(library, "1")  # the `threads` setting alone decides how many cores work
    gc.set_threshold(700, 10, 100)  # full collections take a tenth of numba's loading time, and find nothing
    try:
        app(prog_name="seaglint")
    except (SeaglintError, OSError) as error:
        warn(str(error))
        sys.exit(1)
    finally:
        gc.freeze()  # and the one at exit takes as long again

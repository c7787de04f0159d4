"""`info`, `convert`, `record` and `doctor`."""

import gc
import json as json_text
import math
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from seaglint.cli.common import Json, Overrides, Overwrite, check_outputs, progress_bar, warn
from seaglint.cli.printing import losses_text
from seaglint.errors import SeaglintError, redact

if TYPE_CHECKING:
    from seaglint.config.input import InputSettings
    from seaglint.drivers import Source
    from seaglint.drivers.writers import Writer

app = typer.Typer()

Recording = Annotated[str, typer.Argument(metavar="FILE", help="A recording, or a folder of images.")]


def _input_settings(overrides: list[str] | None) -> "InputSettings":
    from seaglint.config.input import InputSettings

    if not overrides:  # building all the settings' validators would slow `info`
        return InputSettings()
    from seaglint.config.loader import with_overrides
    from seaglint.config.sensor import PipelineSettings

    return with_overrides(PipelineSettings, overrides).input


def _open_recording(file: str, overrides: list[str] | None) -> "Source":
    from seaglint import drivers

    source = drivers.open(file, _input_settings(overrides))
    if source.live:
        source.close()
        raise SeaglintError(f"{redact(file)} is live, and has no end; save some of it with `seaglint record`")
    return source


def _report(source: "Source", notes: list[str]) -> None:
    for note in notes:
        warn(note)
    if lost := losses_text(source.losses):
        warn(f"lost: {lost}")


def _report_written(source: "Source", writer: "Writer", path: Path) -> None:
    _report(source, source.notes + writer.notes)
    print(f"wrote {writer.count:,} {source.kind} to {path}")


@app.command()
def info(file: Recording, json: Json = False, overrides: Overrides = None) -> None:
    """Say what a recording holds."""
    gc.disable()  # while libraries load there is no garbage, and looking for it takes a third of the time
    from seaglint.drivers.survey import survey

    def loaded(share: float | None) -> None:
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
        progress(share)

    with _open_recording(file, overrides) as source, progress_bar("reading") as progress:
        facts = survey(source, loaded)
    _report(source, source.notes)
    print(json_text.dumps(facts) if json else _in_words(facts))


def _in_words(facts: dict[str, Any]) -> str:
    lines = {"kind": facts["kind"], "size": f"{facts['width']} × {facts['height']}", "count": f"{facts['count']:,}"}
    if facts["kind"] == "frames":
        lines |= {"bits": facts["bits"], "fps": f"{facts['fps']:.6g}"}
    elif facts["count"]:
        lines["on"] = f"{facts['on']:,} ({facts['on'] / facts['count']:.0%})"
    if facts["count"]:
        first_us, last_us = facts["first_us"], facts["last_us"]
        lines["time"] = f"{(last_us - first_us) / 1e6:.6f} s, from {first_us} to {last_us} µs"
    return "\n".join(f"{name:6} {value}" for name, value in lines.items())


@app.command()
def convert(
    file: Recording,
    out: Annotated[Path, typer.Argument(help="Its suffix gives the format, such as .aedat4, .raw, .csv or .mkv.")],
    start: Annotated[float, typer.Option(min=0, help="Seconds from the recording's first data.")] = 0.0,
    end: Annotated[float, typer.Option(min=0, help="Likewise; not included.", show_default=False)] = math.inf,
    region: Annotated[str | None, typer.Option(metavar="X,Y,WIDTH,HEIGHT", help="The pixels to keep.")] = None,
    overwrite: Overwrite = False,
    overrides: Overrides = None,
) -> None:
    """Write a recording, or a part of it, in another format."""
    from seaglint.drivers import copying

    box = None
    if region is not None:
        try:
            x, y, width, height = map(int, region.split(","))
        except ValueError:
            raise SeaglintError(f"--region takes X,Y,WIDTH,HEIGHT in pixels, not {region!r}") from None
        box = x, y, width, height
    check_outputs([out], overwrite, [file])
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the unfinished file is removed
    with _open_recording(file, overrides) as source, progress_bar("converting") as progress:
        writer = copying.convert(source, out, start, end, box, progress)
    _report_written(source, writer, out)


@app.command()
def record(
    address: Annotated[str, typer.Argument(metavar="SOURCE", help="A camera, a stream or a simulation.")],
    out: Annotated[Path, typer.Argument(help="Events: .aedat4 or .raw. Frames: .mkv. The settings go to OUT.json.")],
    seconds: Annotated[float, typer.Option(min=0.001, help="Default: until Ctrl-C.", show_default=False)] = math.inf,
    overwrite: Overwrite = False,
    overrides: Overrides = None,
) -> None:
    """Save a live source, with its settings."""
    from seaglint import drivers
    from seaglint.data import Batch, Gap
    from seaglint.drivers import copying

    check_outputs([out], overwrite, [address])  # first, since a path with no name has no settings beside it
    check_outputs([copying.settings_path(out)], overwrite, [address])
    settings = _input_settings(overrides)
    stopping, last_gap = False, ""

    def stop(*_: object) -> None:
        nonlocal stopping
        stopping = True
        if source.live:
            source.close()

    def go_on(batch: Batch) -> bool:
        nonlocal last_gap
        gap = batch.reason if isinstance(batch, Gap) else ""
        if gap and gap != last_gap:
            warn(gap)
        last_gap = gap
        return not stopping

    patience = {} if "reconnect_s" in settings.model_fields_set else {"reconnect_s": 1e9}
    with drivers.open(address, settings, **patience) as source:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        warn(f"recording {source.kind} of {source.width} × {source.height} pixels; Ctrl-C stops")
        writer = copying.record(source, address, settings, out, seconds, go_on)
    _report_written(source, writer, out)


@app.command()
def doctor(json: Json = False) -> None:
    """List the cameras and SDKs that are here, and say how to get those that are not."""
    from dataclasses import asdict

    from seaglint.drivers.live.doctor import examine

    for finding in examine():
        if json:
            print(json_text.dumps(asdict(finding)))
            continue
        print(f"{finding.part}: {'ready' if finding.ready else 'missing'}")
        for line in filter(None, [*finding.cameras, finding.advice]):
            print(f"  {line}")

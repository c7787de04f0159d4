"""`detect`."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from seaglint.cli.common import Json, Overrides, Overwrite, Scheduler, Workers, check_outputs, progress_bar, warn
from seaglint.errors import SeaglintError

app = typer.Typer()


def _output(text: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="OUT", help=text)


@app.command()
def detect(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Recordings, or folders of them.")],
    detector: Annotated[str | None, typer.Option(help="Default: surround for events, persistence for frames.")] = None,
    json: Json = False,
    overrides: Overrides = None,
    csv: Annotated[Path | None, _output("Write every detection as CSV.")] = None,
    tracks_csv: Annotated[Path | None, _output("Write the tracks over time as CSV.")] = None,
    mot: Annotated[Path | None, _output("Write MOTChallenge tracks; a folder for many recordings.")] = None,
    video: Annotated[Path | None, _output("Draw the detections on the recording, as MP4.")] = None,
    report: Annotated[Path | None, _output("Write one self-contained HTML page.")] = None,
    overwrite: Overwrite = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Find objects in recordings, as fast as they go."""
    from seaglint.attachments import Output
    from seaglint.cli.printing import JsonLines, Summary, losses_text
    from seaglint.config.loader import with_overrides
    from seaglint.config.sensor import PipelineSettings
    from seaglint.messages import Numbering
    from seaglint.offline.archive import named_recordings, replay_all
    from seaglint.offline.replay import Replay
    from seaglint.offline.tables import CsvTable, MotFiles

    recordings = named_recordings(files)
    many = len(recordings) > 1
    settings = with_overrides(PipelineSettings, overrides, detector=detector, threads=1 if many else None)
    if many and (video or report):
        raise SeaglintError("--video and --report take one recording at a time")
    outputs: list[Output] = [JsonLines(flush=False) if json else Summary(settings.flicker.band)]
    outputs += [CsvTable(path, family) for path, family in ((csv, "detections"), (tracks_csv, "tracks")) if path]
    written = [path for path in (csv, tracks_csv, video, report) if path]
    if mot:
        outputs.append(mot_files := MotFiles(mot, many))
        written += map(mot_files.path_of, recordings)
    check_outputs(written, overwrite, recordings.values(), allow_pipes=True, new_folder=mot if many else None)

    replays = [Replay(source, name, settings, bool(mot), video, report) for name, source in recordings.items()]
    numbering, failures = Numbering("detect"), 0
    with ExitStack() as stack:
        for output in outputs:
            stack.enter_context(closing(output))
        progress = stack.enter_context(progress_bar("detecting"))
        results = replay_all(replays, workers, scheduler) if many or scheduler else [replays[0].bodies(progress)]
        for index, (name, bodies) in enumerate(zip(recordings, results, strict=True)):
            try:
                for family, body in bodies:
                    message = numbering.stamp(family, name, body)
                    for output in outputs:
                        output.send(message)
            except SeaglintError as error:
                warn(str(error))
                failures += 1
            else:
                lost = losses_text(message["losses"])
                for remark in filter(None, [message["reason"], lost and f"lost: {lost}"]):
                    warn(remark if name in remark else f"{name}: {remark}")
            progress((index + 1) / len(replays))
    if failures:
        raise typer.Exit(1)

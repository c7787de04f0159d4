"""`simulate` and `evaluate`."""

import signal
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from seaglint.cli.common import Json, Overrides, Overwrite, Scheduler, Workers, check_outputs, progress_bar, warn
from seaglint.errors import SeaglintError

if TYPE_CHECKING:
    from seaglint.config.sensor import PipelineSettings
    from seaglint.data import Kind
    from seaglint.evaluation.findings import Findings
    from seaglint.evaluation.runner import Runner

app = typer.Typer()
simulate = typer.Typer(help="Write a simulated recording and its truth.", no_args_is_help=True)
evaluate = typer.Typer(help="Score the detectors, on simulated scenes or on your own recording.", no_args_is_help=True)
app.add_typer(simulate, name="simulate")
app.add_typer(evaluate, name="evaluate")

FIRST_SEED = 1000  # the detectors were tuned on lower seeds

Out = Annotated[Path, typer.Argument(metavar="OUT", help="The recording. Its suffix chooses the format.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same scene.")]
Seconds = Annotated[float | None, typer.Option(help="Length of a scene. Default: 5 for glare, 60 for sea.")]
Width = Annotated[int | None, typer.Option(help="Default: 651 for glare, 320 for sea.")]
Height = Annotated[int | None, typer.Option(help="Default: 420 for glare, 256 for sea.")]
Targets = Annotated[int | None, typer.Option(help="Default: 1 to 30 by the seed for glare, 3 for sea.")]
Power = Annotated[float | None, typer.Option(help="The glare over the ambient level. Default: 0.1, 1, 10 or 100.")]
SceneOptions = Annotated[
    list[str] | None, typer.Option("--scene", metavar="KEY=VALUE", help="Any option of the scene; may be repeated.")
]
Recording = Annotated[
    Path | None, typer.Argument(metavar="[RECORDING]", help="Your own recording. Default: simulated scenes.")
]
FirstSeed = Annotated[int | None, typer.Option(min=0, help=f"The first scene's seed. Default: {FIRST_SEED}.")]
Detectors = Annotated[list[str] | None, typer.Option("--detector", help="May be repeated. Default: all.")]
Folder = Annotated[Path, typer.Option("--out", help="Folder for the results. Run again with the same one to resume.")]


def _scenes(text: str) -> Any:
    return typer.Option(min=1, max=100_000, help=text)


@simulate.command("glare")
def simulate_glare(
    out: Out,
    seed: Seed = 0,
    seconds: Seconds = None,
    width: Width = None,
    height: Height = None,
    targets: Targets = None,
    power: Power = None,
    scene: SceneOptions = None,
    overwrite: Overwrite = False,
) -> None:
    """Events from flickering lights behind glare, such as glare.npz or glare.aedat4."""
    from seaglint.evaluation.export import write_glare
    from seaglint.simulation.scenes import GlareScene

    options = _scene(GlareScene, scene, seconds=seconds, width=width, height=height, targets=targets, power=power)
    _write(lambda progress: write_glare(out, seed, options, progress), out, "events", overwrite)


@simulate.command("sea")
def simulate_sea(
    out: Out,
    seed: Seed = 0,
    seconds: Seconds = None,
    width: Width = None,
    height: Height = None,
    targets: Targets = None,
    wind: Annotated[float | None, typer.Option(help="In m/s. Default: 8.")] = None,
    warmth: Annotated[float | None, typer.Option(help="0, the default, is water temperature; 0.5 is warm.")] = None,
    scene: SceneOptions = None,
    overwrite: Overwrite = False,
) -> None:
    """Thermal video of objects among waves, such as sea.mkv. They appear half way through, or by 30 s."""
    from seaglint.evaluation.export import write_sea
    from seaglint.simulation.scenes import SeaScene

    size = {"seconds": seconds, "width": width, "height": height}
    options = _scene(SeaScene, scene, **size, targets=targets, wind=wind, warmth=warmth).fitted()
    _write(lambda progress: write_sea(out, seed, options, progress), out, "frames", overwrite)


@evaluate.command("flicker")
def evaluate_flicker(
    recording: Recording = None,
    truth: Annotated[Path | None, typer.Option(help="The recording's lights: CSV with x, y and hz, or JSON.")] = None,
    out: Folder = Path("flicker-study"),
    detectors: Detectors = None,
    scenes: Annotated[int | None, _scenes("Default: 100.")] = None,
    seed: FirstSeed = None,
    seconds: Seconds = None,
    width: Width = None,
    height: Height = None,
    power: Power = None,
    scene: SceneOptions = None,
    scores_only: Annotated[bool, typer.Option("--scores-only", help="Leave out detections and tracks.")] = False,
    overrides: Overrides = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Lights behind glare: ROC, logAUC, and PD by frequency, glare power and distance."""
    from seaglint.evaluation import flicker
    from seaglint.evaluation.inputs import truth_for
    from seaglint.simulation.scenes import GlareScene

    flags = {"seconds": seconds, "width": width, "height": height, "power": power}
    _check_mode(
        recording,
        {"truth": truth},
        flags | {"scenes": scenes, "seed": seed, "scene": scene, "scores-only": scores_only},
    )

    def study(runner: "Runner", settings: "PipelineSettings") -> "Findings":
        if recording:
            return flicker.recording(
                runner, recording, truth_for(recording, truth, "events"), detectors or (), settings
            )
        options = _scene(GlareScene, scene, **flags)
        return flicker.study(runner, scenes or 100, _first(seed), options, detectors or (), settings, scores_only)

    _run(study, out, overrides, workers, scheduler, json)


@evaluate.command("faintness")
def evaluate_faintness(
    out: Folder = Path("faintness-study"),
    detectors: Detectors = None,
    peaks: Annotated[
        list[float] | None, typer.Option("--peak", help="Over the ambient level; may be repeated. Default: 1.1 to 12.")
    ] = None,
    scenes: Annotated[int, _scenes("For each power and peak.")] = 2,
    seed: FirstSeed = None,
    seconds: Seconds = None,
    width: Width = None,
    height: Height = None,
    power: Power = None,
    scene: SceneOptions = None,
    overrides: Overrides = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """How faint a light each flicker detector can find."""
    from seaglint.evaluation import flicker
    from seaglint.simulation.scenes import GlareScene

    def study(runner: "Runner", settings: "PipelineSettings") -> "Findings":
        options = _scene(GlareScene, scene, seconds=seconds, width=width, height=height, power=power)
        return flicker.faintness(runner, scenes, _first(seed), options, peaks or (), detectors or (), settings)

    _run(study, out, overrides, workers, scheduler, json)


@evaluate.command("sea")
def evaluate_sea(
    recording: Recording = None,
    truth: Annotated[
        Path | None, typer.Option(help="A folder of masks (CDnet's too), an .npz of labels, or MOTChallenge boxes.")
    ] = None,
    first_frame: Annotated[int | None, typer.Option(help="The truth's number for the first frame. Usually 1.")] = None,
    out: Folder = Path("sea-study"),
    detectors: Detectors = None,
    scales: Annotated[
        list[float] | None, typer.Option("--scale", help="Of the thresholds; may be repeated. Default: 0.35 to 4.")
    ] = None,
    scenes: Annotated[int | None, _scenes("For each wind and warmth. Default: 3.")] = None,
    seed: FirstSeed = None,
    seconds: Seconds = None,
    width: Width = None,
    height: Height = None,
    winds: Annotated[list[float] | None, typer.Option("--wind", help="May be repeated. Default: 4, 8, 11.")] = None,
    warmths: Annotated[list[float] | None, typer.Option("--warmth", help="May be repeated. Default: 0, 0.5.")] = None,
    scene: SceneOptions = None,
    overrides: Overrides = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Objects among waves: precision and recall, objects found, time to confirm, and false tracks."""
    from seaglint.evaluation import sea
    from seaglint.evaluation.inputs import truth_for
    from seaglint.simulation.scenes import SeaScene

    flags = {"seconds": seconds, "width": width, "height": height}
    simulated = flags | {"scenes": scenes, "seed": seed, "scene": scene, "wind": winds, "warmth": warmths}
    _check_mode(recording, {"truth": truth, "first-frame": first_frame}, simulated)

    def study(runner: "Runner", settings: "PipelineSettings") -> "Findings":
        contest = detectors or (), settings, scales or ()
        if recording:
            return sea.recording(runner, recording, truth_for(recording, truth, "frames"), first_frame, *contest)
        options = _scene(SeaScene, scene, **flags).fitted()
        return sea.study(runner, scenes or 3, _first(seed), options, winds or (), warmths or (), *contest)

    _run(study, out, overrides, workers, scheduler, json)


def _write(write: Callable[[Callable[[float], None]], list[str]], out: Path, kind: "Kind", overwrite: bool) -> None:
    from seaglint.evaluation.inputs import truth_beside

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the unfinished files are removed
    check_outputs([out], overwrite)
    check_outputs(truth_beside(out, kind), overwrite)
    with progress_bar("simulating") as progress:
        notes = write(progress)
    print(out, *truth_beside(out, kind), sep="\n")
    for note in notes:
        warn(note)


def _first(seed: int | None) -> int:
    return FIRST_SEED if seed is None else seed


def _scene(model: Any, options: list[str] | None, **flags: Any) -> Any:
    from seaglint.config.loader import with_overrides

    for option in options or ():
        if "=" not in option:
            raise SeaglintError(f"--scene takes KEY=VALUE, such as targets=5, not {option!r}")
    return with_overrides(model, options, **flags)


def _check_mode(recording: Path | None, recorded: dict[str, Any], simulated: dict[str, Any]) -> None:
    """Refuse options that would have no effect."""
    for name, value in (simulated if recording else recorded).items():
        if value is not None and value is not False:
            raise SeaglintError(f"--{name} is for {'simulated scenes, not ' if recording else ''}a RECORDING")


def _run(
    study: Callable[["Runner", "PipelineSettings"], "Findings"],
    folder: Path,
    overrides: list[str] | None,
    workers: int | None,
    scheduler: str | None,
    json: bool,
) -> None:
    from seaglint.config.loader import with_overrides
    from seaglint.config.sensor import PipelineSettings
    from seaglint.evaluation.runner import Runner

    settings = with_overrides(PipelineSettings, overrides)
    with progress_bar("evaluating") as progress:
        findings = study(Runner(folder, workers, scheduler, progress, warn), settings)
    findings.save(folder)
    print(findings.to_json() if json else findings.to_markdown())
    try:
        findings.draw(folder)
    except SeaglintError as error:  # the figures stand without their plots
        warn(str(error))
    warn(f"the results are in {folder}")

"""Writes a simulated scene as a recording, with its truth beside it. Each function returns the writer's notes."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from seaglint.drivers.writers import open_writer
from seaglint.errors import SeaglintError
from seaglint.evaluation.inputs import truth_beside
from seaglint.evaluation.truth.lights import lights_as_csv, true_lights
from seaglint.evaluation.truth.masks import stack_writer
from seaglint.evaluation.truth.objects import Truth, mot_rows
from seaglint.simulation import sea
from seaglint.simulation.glare import Glare
from seaglint.simulation.scenes import GlareScene, SeaScene


def write_glare(path: Path, seed: int, scene: GlareScene, progress: Callable[[float], None]) -> list[str]:
    glare = Glare(seed, scene)
    lights = true_lights(glare, scene)
    with _staged(path) as staged, open_writer(staged, glare.sensor) as writer:
        for events in glare.events():
            writer.write(events)
            progress(glare.steps_done / (glare.steps or 1))
        table, document = truth_beside(staged, "events")
        table.write_text(lights_as_csv(lights))
        about = scene.model_dump() | {"seed": seed, "power": glare.power}
        document.write_text(json.dumps(about | {"targets": [light.model_dump() for light in lights]}, indent=1))
    return writer.notes


def write_sea(path: Path, seed: int, scene: SeaScene, progress: Callable[[float], None]) -> list[str]:
    total = sea.frame_count(scene) or 0
    with _staged(path) as staged, open_writer(staged, sea.sensor(scene)) as writer:
        stack, boxes = truth_beside(staged, "frames")
        with stack_writer(stack, (total, scene.height, scene.width)) as write_labels, boxes.open("w") as rows:
            for index, (frame, labels) in enumerate(sea.render(seed, scene)):
                writer.write(frame)
                write_labels(labels)
                rows.write(mot_rows(index, Truth.from_labels(labels)))
                progress((index + 1) / total)
    return writer.notes


@contextmanager
def _staged(path: Path) -> Iterator[Path]:
    """The files appear only when all are whole, so a failure leaves no recording with another's truth."""
    with TemporaryDirectory(prefix=".simulating-", dir=path.parent) as name:
        staged = Path(name) / path.name
        try:
            yield staged
        except SeaglintError as error:
            raise SeaglintError(str(error).replace(str(staged), str(path))) from None
        for file in staged.parent.iterdir():
            file.replace(path.parent / file.name)

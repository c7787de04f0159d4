"""Replays many recordings on an executor. One that fails leaves the rest alone."""

import gzip
import io
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from pathlib import Path

import msgpack

from seaglint import drivers
from seaglint.config.sensor import is_address
from seaglint.errors import SeaglintError, redact
from seaglint.executors import executor
from seaglint.messages import Body
from seaglint.offline.replay import Replay

AHEAD = 256  # recordings submitted before their turn to be printed


def named_recordings(sources: list[str]) -> dict[str, str]:
    """Each recording by its name: its stem, or its whole path where stems collide. Folders are listed."""
    found: list[str] = []
    for source in sources:
        is_folder = not is_address(source) and Path(source).is_dir()
        found += map(str, drivers.recordings_in(Path(source))) if is_folder else [source]
    stems = {source: redact(source) if is_address(source) else Path(source).absolute().stem for source in found}
    uses = Counter(name for source, stem in stems.items() for name in {stem, source})  # a stem may be another's path
    return {_printable(stem if uses[stem] == 1 else redact(source)): source for source, stem in stems.items()}


def replay_all(replays: list[Replay], workers: int | None, scheduler: str | None) -> Iterator[Iterator[Body]]:
    """Each replay's messages, in order. A replay that failed raises its error after what came before it."""
    waiting = deque(replays)
    alone = False
    while waiting:
        with executor(1 if alone else workers, scheduler) as pool:
            running: deque[Future[tuple[bytes, str]]] = deque()
            while waiting:
                try:
                    while len(running) < min(1 if alone else AHEAD, len(waiting)):
                        running.append(pool.submit(_packed, waiting[len(running)]))
                    outcome = running.popleft().result()
                except BrokenExecutor:  # a process died, and only running this recording alone can show why
                    if alone:
                        yield _unpacked(b"", f"{waiting.popleft().name}: the process that was reading it died")
                    alone = not alone
                    break
                waiting.popleft()
                yield _unpacked(*outcome)
                if alone:
                    alone = False
                    break


def _packed(replay: Replay) -> tuple[bytes, str]:
    packed, problem = io.BytesIO(), ""
    with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=1) as file:
        try:
            for body in replay.bodies():
                file.write(msgpack.packb(body))
        except (SeaglintError, OSError) as error:
            problem = str(error) if replay.source in str(error) else f"{replay.source}: {error}"
        except Exception as error:
            problem = f"{replay.source}: internal error: {error!r}"
    return packed.getvalue(), redact(problem)


def _unpacked(packed: bytes, problem: str) -> Iterator[Body]:
    yield from msgpack.Unpacker(gzip.GzipFile(fileobj=io.BytesIO(packed)))
    if problem:
        raise SeaglintError(problem)


def _printable(name: str) -> str:
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in name)

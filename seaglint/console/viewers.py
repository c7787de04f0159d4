"""The talk with each browser: it gets what is new on the board, and gets more only once it has answered.

So at most one parcel is under way, and a slow link shows fewer pictures rather than older ones.
"""

import asyncio
import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Annotated

from aiohttp import WSCloseCode, WSMsgType, web
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json

from seaglint.config.sensor import SensorSettings
from seaglint.console.board import Board, Entry
from seaglint.messages import Map

MAX_VIEWERS = 16
MAX_PIXELS = 4  # spectra at once, for each sensor
TURN_S = 0.2  # each redraw takes CPU from detection, if the browser is on the same machine
SLOW_S = 1.0  # what a browser misses while it takes this long to answer is counted as dropped
GONE_S = 20.0
PREVIEWS = ("picture", "spectra")

Coordinate = Annotated[int, Field(ge=0, le=65535)]


class Answer(BaseModel):
    """A browser's answer to a parcel."""

    visible: bool = False
    acknowledged: int = 0
    pixel: tuple[str, Coordinate, Coordinate] | None = None


class Audience:
    def __init__(
        self, board: Board, sensors: dict[str, SensorSettings], ask: Callable[[str, Map], None], losses: Counter[str]
    ) -> None:
        self._board = board
        self._ask = ask
        self._losses = losses
        self._names = list(sensors)
        self._viewers: dict[web.WebSocketResponse, Answer] = {}
        layout = [
            {"name": name} | settings.model_dump(include={"mount", "zones"}) for name, settings in sensors.items()
        ]
        self._layout = {"run": secrets.token_hex(8), "sensors": layout}  # never the source, which may hold a password

    def renew(self) -> None:
        """Ask each sensor for pictures, if anyone is looking. Sensors stop by themselves."""
        answers = [answer for answer in self._viewers.values() if answer.visible]
        if not answers:
            return
        for name in self._names:
            pixels = {answer.pixel[1:]: None for answer in answers if answer.pixel and answer.pixel[0] == name}
            self._ask(name, {"preview": {"pixels": [list(pixel) for pixel in pixels][:MAX_PIXELS]}})

    async def attend(self, link: web.WebSocketResponse) -> None:
        """Serve one browser until it leaves. Raises TimeoutError if it stops answering."""
        if len(self._viewers) >= MAX_VIEWERS:
            await link.close(code=WSCloseCode.TRY_AGAIN_LATER)
            return
        self._viewers[link] = Answer()
        try:
            await self._converse(link)
        except ValidationError:
            await link.close(code=WSCloseCode.POLICY_VIOLATION)
        finally:
            del self._viewers[link]

    async def dismiss(self) -> None:
        """Leave time for one more parcel, which tells of a sensor's end."""
        if self._viewers:
            await asyncio.sleep(1.5 * TURN_S)

    async def _converse(self, link: web.WebSocketResponse) -> None:
        version = 0
        entries = [Entry(0, time.monotonic(), "layout", None, self._layout, b"")]
        while True:
            sent = time.monotonic()
            async with asyncio.timeout(GONE_S):
                await link.send_bytes(_parcel(entries))
                message = await link.receive()
            if message.type is not WSMsgType.TEXT:
                return
            self._heed(link, Answer.model_validate_json(message.data))
            waited = time.monotonic() - sent
            await asyncio.sleep(TURN_S - waited)
            entries = self._board.since(version)
            if entries:
                if waited > SLOW_S and version and (skipped := entries[-1].version - version - len(entries)):
                    self._losses["console_messages_dropped"] += skipped
                version = entries[-1].version
            if not self._viewers[link].visible:
                entries = [entry for entry in entries if entry.kind not in PREVIEWS]

    def _heed(self, link: web.WebSocketResponse, answer: Answer) -> None:
        before, self._viewers[link] = self._viewers[link], answer
        if answer.acknowledged != before.acknowledged:
            self._board.acknowledge(answer.acknowledged)
        if (answer.visible, answer.pixel) != (before.visible, before.pixel):
            self.renew()


def _parcel(entries: Iterable[Entry]) -> bytes:
    """Four bytes of length, that much JSON, and then the entries' images in order."""
    now = time.monotonic()
    items = [
        {"kind": e.kind, "sensor": e.sensor, "age_s": now - e.posted, "body": e.body, "bytes": len(e.image)}
        for e in entries
    ]
    text = to_json(items, inf_nan_mode="null")
    return b"".join([len(text).to_bytes(4, "big"), text, *(entry.image for entry in entries)])

"""The console's web server, and who it lets in."""

import asyncio
import hmac
import logging
import socket
import threading
from collections import Counter
from pathlib import Path
from typing import cast

from aiohttp import WSCloseCode, WSMsgType, web
from aiohttp.typedefs import Handler
from pydantic import SecretStr

from seaglint.config.addresses import is_loopback
from seaglint.console.viewers import Audience

STATIC = Path(__file__).with_name("static")
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
MAX_CONNECTIONS = 256
MAX_CONNECTIONS_PER_ADDRESS = 64
MAX_MESSAGE_BYTES = 2048
MAX_REQUESTS_PER_S = 200  # from one address; a page takes about a dozen
IDLE_S = 10.0
WRONG_TOKEN = 4401

quiet = logging.Logger("seaglint.console.http", logging.CRITICAL)  # a malformed request is not worth a traceback


def serve(listener: socket.socket, token: SecretStr | None, audience: Audience, closing: threading.Event) -> None:
    asyncio.run(Site(token, audience).run(listener, closing))


class Site:
    """The page's files hold no secret. All data passes through one WebSocket, which opens with the token."""

    def __init__(self, token: SecretStr | None, audience: Audience) -> None:
        self._token = token
        self._audience = audience
        self._files = {path.name: path.read_bytes() for path in STATIC.iterdir() if path.suffix in TYPES}
        self._requests: Counter[str | None] = Counter()

    async def run(self, listener: socket.socket, closing: threading.Event) -> None:
        app = web.Application(middlewares=[self._guard], client_max_size=MAX_MESSAGE_BYTES)
        app.add_routes([web.get("/live", self._live), web.get("/{name:[^/]*}", self._file)])
        runner = web.AppRunner(
            app, access_log=None, logger=quiet, keepalive_timeout=IDLE_S, lingering_time=0, shutdown_timeout=0.2
        )
        await runner.setup()
        transports: list[asyncio.Transport] = []
        loop = asyncio.get_running_loop()
        server = await loop.create_server(lambda: _Door(cast(web.Server, runner.server), transports), sock=listener)
        while not await asyncio.to_thread(closing.wait, 1.0):
            self._requests.clear()
            self._audience.renew()
        server.close()
        await self._audience.dismiss()
        for transport in transports:
            transport.abort()
        await runner.cleanup()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self._requests[request.remote] += 1
        if self._requests[request.remote] > MAX_REQUESTS_PER_S:
            refusal = web.Response(status=429, text="Too many requests.")
            refusal.force_close()
            return refusal
        if request.body_exists:
            raise web.HTTPBadRequest(text="The console takes no request bodies.")
        # A foreign name that resolves to this machine is DNS rebinding. With a token it gains nothing.
        host = request.headers.get("Host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if self._token is None and not is_loopback(name):
            raise web.HTTPForbidden(text="Without a token, the console answers only as localhost.")
        origin = request.headers.get("Origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise web.HTTPForbidden(text="The console answers only its own page.")
        return await handler(request)

    async def _file(self, request: web.Request) -> web.Response:
        name = request.match_info["name"] or "index.html"
        if name not in self._files:
            raise web.HTTPNotFound
        kind = TYPES[Path(name).suffix]
        return web.Response(body=self._files[name], content_type=kind, charset="utf-8", headers=HEADERS)

    async def _live(self, request: web.Request) -> web.WebSocketResponse:
        link = web.WebSocketResponse(max_msg_size=MAX_MESSAGE_BYTES, compress=False, autoping=False, timeout=1.0)
        await link.prepare(request)
        try:
            async with asyncio.timeout(IDLE_S):
                offer = await link.receive()
            if offer.type is WSMsgType.TEXT and self._accepts(offer.data):
                await self._audience.attend(link)
            else:
                await link.close(code=WRONG_TOKEN)
        except (TimeoutError, ConnectionError):
            if request.transport is not None:
                request.transport.abort()
        await link.close(code=WSCloseCode.GOING_AWAY)
        return link

    def _accepts(self, offer: str) -> bool:
        return self._token is None or hmac.compare_digest(offer.encode(), self._token.get_secret_value().encode())


class _Door(asyncio.Protocol):
    """Hands a connection to the web server, unless there are too many: the sensors need file handles too."""

    def __init__(self, server: web.Server, transports: list[asyncio.Transport]) -> None:
        self._server = server
        self._transports = transports

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        transport = cast(asyncio.Transport, transport)
        self._transports[:] = [other for other in self._transports if not other.is_closing()]
        alike = sum(_address(other) == _address(transport) for other in self._transports)
        if len(self._transports) >= MAX_CONNECTIONS or alike >= MAX_CONNECTIONS_PER_ADDRESS:
            transport.abort()
            return
        self._transports.append(transport)
        handler = self._server()
        transport.set_protocol(handler)
        handler.connection_made(transport)


def _address(transport: asyncio.Transport) -> str:
    return (transport.get_extra_info("peername") or [""])[0]

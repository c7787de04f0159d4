"""`listen`, `status` and `schema`."""

import json as json_text
import logging
import signal
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from seaglint.cli.common import Json, warn
from seaglint.errors import SeaglintError
from seaglint.messages import DEFAULT_ENDPOINT, TOPICS, Health, json_schema, to_map

app = typer.Typer()

Endpoint = Annotated[str, typer.Argument(help="A daemon or a relay.")]
Keys = Annotated[Path | None, typer.Option(help="This client's folder from `seaglint keys`.")]
EXIT_CODES = {"watching": 0, "starting": 1, "degraded": 1, "ended": 1, "blind": 2}
NO_ANSWER = 3


@app.command()
def listen(
    endpoint: Endpoint = DEFAULT_ENDPOINT,
    json: Json = False,
    topics: Annotated[list[str] | None, typer.Option("--topic", help="detections, tracks or health.")] = None,
    sensors: Annotated[list[str] | None, typer.Option("--sensor", help="Default: all.")] = None,
    history: Annotated[bool, typer.Option("--history", help="Print the latest confirmed tracks, and exit.")] = False,
    exit_on_silence: Annotated[bool, typer.Option("--exit-on-silence", help="Exit with 3, not only warn.")] = False,
    keys: Keys = None,
) -> None:
    """Print a daemon's messages, until Ctrl-C or until its recordings have ended."""
    from seaglint.cli.printing import Commentary, JsonLines, for_people
    from seaglint.client import SILENT, Client

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Client(endpoint, topics=topics or TOPICS, sensors=sensors, keys=keys) as client:
        if history:
            for past in client.history():
                (JsonLines(flush=True) if json else Commentary()).send(to_map(past))
            return
        # The live table needs both tracks and health.
        output = JsonLines(flush=True) if json else Commentary("detections" in topics) if topics else for_people()
        with closing(output), suppress(KeyboardInterrupt):
            logging.basicConfig(format="seaglint: %(message)s")
            missed = restarts = 0
            while (message := client.receive(0.5)) or not client.ended:
                if message and not (json and isinstance(message, Health) and message.reason == SILENT):
                    output.send(to_map(message))
                if client.missed > missed:
                    warn(f"missed {client.missed - missed} messages")
                if client.restarts > restarts:
                    warn("the daemon has restarted")
                missed, restarts = client.missed, client.restarts
                if exit_on_silence and client.silent and not client.ended:
                    raise typer.Exit(NO_ANSWER)


@app.command()
def status(
    endpoint: Endpoint = DEFAULT_ENDPOINT,
    json: Json = False,
    timeout: Annotated[float, typer.Option(min=0, help="Seconds to wait for an answer.")] = 3.0,
    keys: Keys = None,
) -> None:
    """Print each sensor's state. Exits 0 if all are watching, 2 if one is blind, 3 with no answer, and else 1."""
    from seaglint.cli.printing import health_text, losses_text
    from seaglint.client import Client

    try:
        with Client(endpoint, topics=["health"], keys=keys) as client:
            sensors = [to_map(health) for health in client.snapshot(timeout)]
    except SeaglintError as error:
        warn(str(error))
        raise typer.Exit(NO_ANSWER) from None
    several = len({health["daemon"] for health in sensors}) > 1
    for health in sensors:
        name = f"{health['daemon']} {health['sensor']}" if several else health["sensor"]
        figures = f"{health['rate']:,g} {health.get('kind', 'items')}/s, lag {health['lag_s']:.2f} s"
        figures += f", restarts {health['restarts']}, lost: {losses_text(health['losses']) or 'nothing'}"
        print(json_text.dumps(health) if json else f"{name}  {health_text(health)}  ({figures})")
    raise typer.Exit(max(EXIT_CODES[health["state"]] for health in sensors))


@app.command()
def schema() -> None:
    """Print the messages' JSON Schema."""
    print(json_text.dumps(json_schema(), indent=2))

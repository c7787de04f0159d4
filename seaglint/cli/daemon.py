"""`demo`, `run`, `check`, `compile`, `keys` and `relay`."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from seaglint.cli.common import warn
from seaglint.messages import DEFAULT_ENDPOINT

app = typer.Typer()

ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="A TOML configuration file.")]
UNATTENDED_DEMO_S = 30.0


@app.command()
def demo(
    seconds: Annotated[
        float | None, typer.Option(min=0, help="0 is for ever. Default: for ever in a terminal, else 30.")
    ] = None,
    endpoint: Annotated[str | None, typer.Option(help=f"Default: {DEFAULT_ENDPOINT}, or else a free port.")] = None,
) -> None:
    """Run a simulated event camera and thermal camera through the real daemon."""
    from seaglint.cli.printing import for_people
    from seaglint.service.demo import demo_config
    from seaglint.service.logs import start_logging
    from seaglint.service.supervisor import Supervisor

    config = demo_config(endpoint, UNATTENDED_DEMO_S if seconds is None and not sys.stdout.isatty() else seconds)
    warn("starting two simulated sensors; the first start compiles their kernels. Ctrl-C stops.")
    supervisor = Supervisor(config)
    with closing(for_people()) as terminal:  # a daemon that cannot start must still give the cursor back
        supervisor.outputs.add("terminal", terminal)
        start_logging()
        raise typer.Exit(0 if supervisor.run() else 1)


@app.command()
def run(config: ConfigFile) -> None:
    """Run the daemon, until SIGTERM or until its recordings have ended. SIGHUP reloads the configuration."""
    from seaglint.config.daemon import load_config
    from seaglint.service.logs import start_logging
    from seaglint.service.supervisor import Supervisor

    settings = load_config(config)
    start_logging(settings.log.format)
    raise typer.Exit(0 if Supervisor(settings, reload=lambda: load_config(config)).run() else 1)


@app.command()
def check(config: ConfigFile) -> None:
    """Check a configuration, its keys and its recordings. Cameras and streams are not opened."""
    from seaglint.config.daemon import load_config
    from seaglint.service.preflight import check_config

    for line in check_config(load_config(config)):
        print(line)
    print(f"{config} is valid")


@app.command("compile")
def compile_kernels(
    detectors: Annotated[list[str] | None, typer.Argument(help="Default: the two default detectors.")] = None,
) -> None:
    """Compile and cache kernels now, so that the daemon's first start is as quick as the rest."""
    from seaglint.service.preflight import compile_detectors

    for name in compile_detectors(detectors):
        print(f"compiled {name}", flush=True)


@app.command()
def keys(
    folder: Annotated[Path, typer.Argument(help="Where the keys go. Keys that exist are kept.")] = Path("keys"),
    clients: Annotated[list[str] | None, typer.Option("--client", metavar="NAME", help="A client to admit.")] = None,
) -> None:
    """Make CURVE keys for a daemon and its clients."""
    from seaglint.keys import make_keys

    for path in make_keys(folder, clients or []):
        print(f"made {path}")
    print(f"Set keys under [publish] to {folder.absolute()}, and copy each folder in its clients/ to that client.")


@app.command()
def relay(
    daemons: Annotated[list[str], typer.Argument(metavar="DAEMON...", help="The endpoints to join.")],
    endpoint: Annotated[str, typer.Option(help="Where to publish.")] = DEFAULT_ENDPOINT,
    keys: Annotated[Path | None, typer.Option(help="The relay's own folder from `seaglint keys`.")] = None,
    insecure: Annotated[bool, typer.Option("--insecure", help="Publish beyond this machine without keys.")] = False,
    daemon_keys: Annotated[list[Path] | None, typer.Option(help="A client's folder for each daemon, in order.")] = None,
) -> None:
    """Join several daemons into one endpoint."""
    from seaglint.config.daemon import EndpointSettings
    from seaglint.config.loader import from_options
    from seaglint.service.logs import start_logging
    from seaglint.service.relay import relay

    start_logging()
    settings = from_options(EndpointSettings, {"endpoint": endpoint, "keys": keys, "insecure": insecure})
    relay(daemons, daemon_keys or [], settings)

"""`hmax serve`."""

import os
from typing import Annotated

import typer

import hmax
from hmax.base.errors import require
from hmax.cli import options, show


def serve(
    memory: options.MemoryPath,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port; 0 takes any free one.")
    ] = 8000,
    host: Annotated[
        str,
        typer.Option(metavar="ADDRESS", help="Where to listen; the default is this machine only."),
    ] = "127.0.0.1",
    preset: options.Preset = None,
    jobs: options.Jobs = None,
) -> None:
    """Open a memory in the browser and over HTTP.

    Teach and recognise with a camera or by dropping photos. The memory is created if need be.
    The printed address holds the token that every request to /api/ needs; it is random unless
    HMAX_TOKEN sets it.
    """
    for module in ("fastapi", "python_multipart", "uvicorn"):
        require(module, "web", "hmax serve")
    from hmax.web.server import Server

    with (
        Server(host, port, os.environ.get("HMAX_TOKEN")) as server,
        hmax.Memory(memory, preset=preset, n_jobs=jobs) as opened,
    ):
        if not server.is_local:
            show.message("Warning: other machines can connect, and the traffic is not encrypted.")

        def announce() -> None:
            show.message(f"Serving {memory}. Open this address; Ctrl-C stops the server.")
            print(server.address, flush=True)

        server.run(opened, jobs, announce)

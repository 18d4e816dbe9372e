"""Listen on a port and serve a memory."""

import ipaddress
import re
import secrets
import socket
from collections.abc import Callable
from typing import Self
from urllib.parse import quote

import numpy as np
import uvicorn

from hmax.base.errors import HmaxError
from hmax.base.limits import MAX_HEADER_BYTES
from hmax.memory.memory import Memory
from hmax.web.app import create_app


class Server:
    """A port that is already taken, so that a refusal comes before any file is made."""

    def __init__(self, host: str = "127.0.0.1", port: int = 0, token: str | None = None) -> None:
        self.token = token or secrets.token_urlsafe(24)
        if not re.fullmatch(r"[!-~]+", self.token):
            raise HmaxError("The token must be printable ASCII without spaces; change HMAX_TOKEN.")
        self._host = host
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._socket = socket.create_server((host, port), family=family)
        except OSError as error:
            cause = str(error.strerror).partition(" (")[0]
            raise HmaxError(
                f"Cannot listen on port {port} of {host!r}: {cause}; "
                "choose another, or --port 0 for any free port."
            ) from error
        # Connections inherit this. Without it each small reply can wait 40 ms for an ACK.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._bound = ipaddress.ip_address(self._socket.getsockname()[0])

    @property
    def is_local(self) -> bool:
        """Whether only this machine can connect."""
        return self._bound.is_loopback

    @property
    def address(self) -> str:
        """The page's address. The token is in the fragment, which a browser sends to no one."""
        host = f"[{self._bound}]" if self._bound.version == 6 else str(self._bound)
        host = "localhost" if self._bound.is_unspecified else host
        return f"http://{host}:{self._socket.getsockname()[1]}/#token={quote(self.token, safe='')}"

    def run(self, memory: Memory, n_jobs: int | None, ready: Callable[[], None]) -> None:
        """Create the memory if need be, load its kernels, call `ready`, and serve until stopped."""
        memory.create()
        taught = [memory.image(one.example_id) for one in memory.objects(limit=1)]
        memory.recognize(taught or np.zeros((240, 320, 3), np.uint8))
        app = create_app(memory, self.token, None if self.is_local else self._host, n_jobs)
        config = uvicorn.Config(
            app,
            access_log=False,
            http="h11",  # the other parser would gather headers without end
            h11_max_incomplete_event_size=MAX_HEADER_BYTES,
            lifespan="off",
            log_level="warning",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
            ws="none",
        )
        ready()
        uvicorn.Server(config).run([self._socket])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._socket.close()

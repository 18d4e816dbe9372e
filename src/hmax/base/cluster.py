"""Run calls on a Dask cluster, in a way that outlives its workers.

What the calls share travels as a worker plugin: the scheduler hands it to every worker that
joins, whereas scattered data is lost with the workers that hold it.
"""

import logging
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

import dask
from distributed import Client, Future, KilledWorker, WorkerPlugin, get_worker

from hmax.base.errors import HmaxError
from hmax.base.parallel import batched

#: Seconds to wait for the scheduler to answer.
PATIENCE = 10
#: The items in a task, so that its few milliseconds of overhead are small beside their time.
_BATCH = 8
#: The tasks after which workers that have joined or left are counted again.
_RECOUNT = 32


def spread(
    address: str, function: Callable[[Any, Any], Any], shared: Any, items: Iterable[Any]
) -> Iterator[Any]:
    """Yield `function(shared, item)` for each item, in order, from the scheduler at `address`.

    Workers need hmax installed, but none of this machine's files.
    """
    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HmaxError(
            f"No Dask scheduler answers at {address!r}; start one with `dask scheduler` and give "
            "the address that it prints."
        ) from error
    name, pending = f"hmax-{uuid.uuid4().hex}", deque[Future]()
    # Images travel in the tasks on purpose, so that they can be sent again.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        try:
            if not client.nthreads():
                logging.getLogger("hmax").warning("Waiting for a worker to join %s.", address)
                client.wait_for_workers(1)
            client.register_plugin(_Shared(function, shared), name=name)
            for number, batch in enumerate(batched(items, _BATCH)):
                if number % _RECOUNT == 0:
                    threads = sum(client.nthreads().values())
                pending.append(client.submit(_call, name, batch, key=f"{name}-{number}"))
                while len(pending) > 2 * threads:
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()
        except KilledWorker as error:
            raise HmaxError(
                "Several workers in turn died on the same inputs; give them more memory, and see "
                "their logs."
            ) from error
        except (CancelledError, OSError) as error:
            raise HmaxError("The Dask scheduler went away; start it and run this again.") from error
        finally:
            if client.status == "running":
                with suppress(OSError, ValueError):  # the plugin went with the scheduler
                    client.unregister_worker_plugin(name)


class _Shared(WorkerPlugin):
    def __init__(self, function: Callable[[Any, Any], Any], shared: Any) -> None:
        self.function, self.shared = function, shared


def _call(name: str, items: list[Any]) -> list[Any]:
    plugin = get_worker().plugins[name]
    return [plugin.function(plugin.shared, item) for item in items]

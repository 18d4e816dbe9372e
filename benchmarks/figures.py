"""Measure a Python function, and print what was found."""

import multiprocessing
import re
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def apart(function, *arguments):
    """Call in a fresh process. This one stays small, since a child's peak starts from its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_megabytes(process="self"):
    """The most resident memory that a process has held (Linux)."""
    kilobytes = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]
    return int(kilobytes) * 1024 / 1e6


def in_fresh_process(function, *arguments):
    """The function's dict of results, with the peak megabytes of its process."""
    return apart(_measured, function, *arguments)


def _measured(function, *arguments):
    return function(*arguments) | {"peak MB": peak_megabytes()}


def milliseconds(function, items):
    """The median and the longest time of `function` over some items."""
    times = []
    for item in items:
        start = time.perf_counter()
        function(item)
        times.append(1e3 * (time.perf_counter() - start))
    return {"median ms": statistics.median(times), "longest ms": max(times)}


def report(title, results):
    """Print a dict of figures on one line."""
    figures = ", ".join(f"{value:,.2f} {name}" for name, value in results.items())
    print(f"{title}: {figures}", flush=True)

import os
import socket
import sys
import time

import numpy as np
import pytest
from PIL import Image

from hmax import HmaxError
from hmax.cli import run
from hmax.cortex.extract import extract
from hmax.cortex.model import Model
from hmax.cortex.networks.plus import Plus
from hmax.images.synthetic import dead_leaves

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

from hmax.base.cluster import spread  # noqa: E402

LOCAL = {
    "threads_per_worker": 1,
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},  # or it takes port 8787
}


@pytest.fixture(scope="module")
def address():
    """Two single-threaded worker processes, each restarted if it dies."""
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        distributed.LocalCluster(n_workers=2, **LOCAL) as cluster,
    ):
        yield cluster.scheduler_address


def test_each_worker_receives_what_is_shared_once(address):
    def count(seen, item):
        seen.append(item)
        time.sleep(0.01)
        return item, os.getpid(), len(seen)

    items, pids, counts = np.array(list(spread(address, count, [], range(40)))).T
    assert items.tolist() == list(range(40))
    assert len(set(pids) - {os.getpid()}) == 2
    for pid in set(pids):  # a fresh copy would start counting again
        assert sorted(counts[pids == pid]) == list(range(1, 1 + sum(pids == pid)))


def test_an_error_in_a_task_reaches_the_caller(address):
    with pytest.raises(ZeroDivisionError):
        list(spread(address, divmod, 1, [3, 2, 1, 0]))


@pytest.mark.parametrize("layer", [[], ["--layer", "c1"]])
def test_features_equal_those_of_one_process(address, tmp_path, monkeypatch, capsys, layer):
    monkeypatch.chdir(tmp_path)  # which the workers do not share
    for index in range(5):
        Image.fromarray(dead_leaves(index, size=64)).save(f"{index}.png")
    (tmp_path / "2.png").write_bytes(b"no picture")
    command = ["features", ".", "--preset", "serre", "--set", "n_prototypes=32", *layer, "-o"]
    assert run([*command, "there.npy", "--scheduler", address]) == 1
    assert "Error: 2.png: The file is not an image" in capsys.readouterr().err
    assert run([*command, "here.npy"]) == 1
    np.testing.assert_array_equal(np.load("there.npy"), np.load("here.npy"))


def test_a_worker_that_dies_loses_nothing(address, tmp_path):
    def die_once(marker, item):
        if item == 7 and not marker.exists():
            marker.touch()
            os._exit(1)
        return item**2

    assert list(spread(address, die_once, tmp_path / "died", range(30))) == [
        k**2 for k in range(30)
    ]
    assert (tmp_path / "died").exists()


def test_an_input_that_kills_every_worker_ends_in_a_message(address):
    with pytest.raises(HmaxError, match="workers in turn died"):
        list(spread(address, lambda shared, item: os._exit(1), None, [0]))


def test_a_scheduler_that_goes_away_ends_in_a_message(monkeypatch):
    monkeypatch.setattr("hmax.base.cluster.PATIENCE", 2)
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "2s"}),
        distributed.LocalCluster(n_workers=1, **LOCAL) as cluster,
    ):
        results = spread(
            cluster.scheduler_address, lambda pause, item: time.sleep(pause), 0.2, range(1000)
        )
        next(results)
        cluster.sync(cluster.scheduler.close)
        with pytest.raises(HmaxError, match="scheduler went away"):
            list(results)


def test_an_absent_scheduler(monkeypatch):
    monkeypatch.setattr("hmax.base.cluster.PATIENCE", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(HmaxError, match="No Dask scheduler answers"):
            list(spread(address, pow, 2, [1]))


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(HmaxError, match=r"\[cluster\]"):
        list(extract(Model(Plus(), Plus().default_dictionary(0)), [], scheduler="anywhere"))

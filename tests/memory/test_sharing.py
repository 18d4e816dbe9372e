"""One memory among threads and real processes."""

import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from operator import methodcaller

import pytest

from hmax import Memory

TEACHER = """
import os, sys, time
import hmax.memory.teach
from hmax import Memory
from hmax.images.synthetic import object_view

hmax.memory.teach._BATCH_SIZE = 4
path, first, last, *room = sys.argv[1:]
if room:
    import resource, signal
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(room[0]),) * 2)
pairs = [(i, n) for i in range(int(first), int(last)) for n in range(3)]
images = [object_view(i, n, size=64, variation=0.3) for i, n in pairs]
def halt(done, total):
    if done == int(os.environ.get("HALT_AT", 0)):
        print("halted", file=sys.stderr, flush=True)
        time.sleep(600)
with Memory(path, n_jobs=1) as memory:
    memory.teach(images, [f"object {i}" for i, _ in pairs], progress=halt)
"""


def teacher(path, *numbers):
    command = [sys.executable, "-c", TEACHER, path, *map(str, numbers)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def test_two_writers_take_turns_while_a_reader_follows(path, view):
    with teacher(path, 0, 12) as one, teacher(path, 8, 20) as two, Memory(path) as reader:
        counts = []
        while one.poll() is None or two.poll() is None:
            counts.append(len(reader))
            if counts[-1]:
                assert reader.recognize(view(0, 7)).matches
            time.sleep(0.02)
        assert (one.wait(), two.wait()) == (0, 0), one.stderr.read() + two.stderr.read()
        assert counts == sorted(counts)
        assert [found.count for found in reader.objects()] == [3] * 20
        assert reader.recognize(view(19, 7)).label == "object 19"


def test_a_killed_teach_loses_nothing_and_resumes(memory, lessons, view, monkeypatch):
    monkeypatch.setenv("HALT_AT", "30")
    with teacher(memory.path, 5, 25) as process:
        assert "halted\n" in iter(process.stderr.readline, "")
        process.kill()
    survived = len(memory) - 15
    assert 30 - 4 < survived <= 30
    assert memory.recognize(view(0, 7)).label == "object 0"
    assert memory.teach(*lessons(range(5, 25)))[:2] == (60 - survived, survived)


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files")
def test_a_full_disk_loses_nothing(memory, view):
    with teacher(memory.path, 5, 25, memory.path.stat().st_size + 500_000) as process:
        assert "what it held before is safe" in process.stderr.read()
    assert 15 <= len(memory) < 75
    assert memory.recognize(view(0, 7)).label == "object 0"
    assert memory.teach(view(30, 0), "after").added == 1


def test_threads_teach_recognise_and_forget_at_once(memory, view):
    def work(i):
        memory.teach([view(i, 0), view(i, 1)], f"object {i}")
        label = memory.recognize(view(i, 0)).label
        if i % 2:
            memory.forget(f"object {i}")
        return label

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(5, 13))) == [f"object {i}" for i in range(5, 13)]
    assert len(memory) == 15 + 8


def test_a_spawned_worker_opens_the_same_file(memory, view):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        result = pool.submit(methodcaller("recognize", view(1, 7)), memory).result()
    assert result.label == "object 1"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_worker_uses_its_parents_memory(memory, view):
    memory.recognize(view(0, 7))
    fork = multiprocessing.get_context("fork")
    child = fork.Process(target=memory.teach, args=([view(9, 0), view(9, 1)], "child"))
    child.start()
    child.join(30)
    assert child.exitcode == 0
    assert memory.recognize(view(9, 7)).label == "child"

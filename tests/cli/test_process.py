"""What only a real process shows."""

import os
import signal
import subprocess
import sys
import time

import pytest

from hmax.images.find import find_images

pytestmark = pytest.mark.usefixtures("desk")


def start(*arguments, python=(), **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.Popen([sys.executable, *python, "-m", "hmax", *arguments], text=True, **pipes)


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("--help", "numpy PIL rich numba"),
        ("list things.hmax", "numpy PIL numba"),
        ("recognize things.hmax mug.png", "sklearn matplotlib torch joblib av fastapi"),
    ],
)
def test_a_command_imports_only_what_it_needs(line, unwanted):
    process = start(*line.split(), python=["-X", "importtime"])
    imported = {entry.split("|")[-1].strip() for entry in process.communicate()[1].splitlines()}
    assert process.returncode == 0
    assert "typer" in imported
    assert imported.isdisjoint(unwanted.split())


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_is_quiet(unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    process = start("list", "things.hmax", stdout=writer, env=environment)
    os.close(writer)
    assert process.communicate()[1] == ""


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_stops_cleanly(desk):
    (desk / "many.csv").write_text("path\n" + "mug.png\n" * 100_000)
    process = start(
        *("recognize", "things.hmax", "many.csv"),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert process.stdout.readline().startswith("PATH")
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=20)[1]
    assert process.returncode == 130


def test_export_under_an_ascii_locale_keeps_the_label(command, desk):
    command("rename", "things.hmax", "mug", "Zoë")
    plain = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    process = start("export", "things.hmax", "out", env=plain)
    assert (process.communicate()[1], process.returncode) == ("Exported 9 images to out.\n", 0)
    assert "Zoë" in {one.label for one in find_images("out").sources}


_HALTED = """
import sys, time
from pathlib import Path
from hmax import Memory
def halt(done, total):
    print(flush=True)
    time.sleep(60)
Memory("things.hmax").{}
"""


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
@pytest.mark.parametrize("call", ["export('out', progress=halt)", "rebuild(progress=halt)"])
def test_a_kill_leaves_no_draft(desk, call):
    before, command = set(desk.rglob("*")), [sys.executable, "-c", _HALTED.format(call)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        assert process.stdout.readline() == b"\n"
        assert "rebuild" in call or set(desk.rglob("*")) > before
        os.killpg(process.pid, signal.SIGKILL)
    deadline = time.monotonic() + 20
    while set(desk.iterdir()) - before and time.monotonic() < deadline:
        time.sleep(0.02)
    assert set(desk.rglob("*")) == before

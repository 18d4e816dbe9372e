import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numba

from hmax.base import jit


def test_other_programs_still_compile_generated_functions(monkeypatch):
    """The listener that explains the first run's pause hears every compilation of the process."""
    for listener in numba.core.event._registered["numba:compile"]:
        if isinstance(listener, jit._Announcer):
            monkeypatch.setattr(listener, "announced", False)
    assert numba.njit(eval("lambda x: x + 1", {}))(1) == 2


def test_kernels_live_only_where_the_digest_looks():
    root = Path(jit.__file__).parents[1]
    users = [file for file in root.rglob("*.py") if "hmax.base.jit" in file.read_text("utf-8")]
    assert users and {file.relative_to(root).parts[0] for file in users} <= {*jit.PACKAGES}


def test_a_constant_changed_in_another_file_reaches_a_cached_kernel(tmp_path):
    (base := tmp_path / "hmax" / "base").mkdir(parents=True)
    shutil.copy(jit.__file__, base)
    (base.parent / "__init__.py").touch()
    (base / "user.py").write_text(
        "from hmax.base.jit import kernel\nfrom hmax.base.constant import K\n"
        "@kernel\ndef f():\n    return K\n"
    )
    program = "from hmax.base.user import f; print(f(), sum(f.stats.cache_hits.values()))"
    environment = {key: x for key, x in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    for constant, hits in (1, 0), (1, 1), (2, 0):
        (base / "constant.py").write_text(f"K = {constant}")
        command = [sys.executable, "-B", "-c", program]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
        assert done.stdout.split() == [b"%d" % constant, b"%d" % hits]
    assert len([*base.rglob("*.nbi")]) == 1


def test_loading_survives_a_change_to_numbas_private_interface():
    store = SimpleNamespace(load_overload=lambda signature: "loaded")
    jit._load_without_compiler(store)
    assert store.load_overload("signature") == "loaded"

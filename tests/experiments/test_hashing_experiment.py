import csv

import numpy as np
import pytest
from PIL import Image

from hmax import HmaxError
from hmax.association.schemes import get_scheme
from hmax.cli import run
from hmax.experiments.hashing.comparison import CUES, SchemeComparison, Setting
from hmax.experiments.hashing.repeat import Repeat
from hmax.experiments.hashing.run import reproduce_hashing
from hmax.experiments.hashing.turntable import read_turntable
from hmax.images.synthetic import object_view


def write(folder, names, objects):
    for number in range(1, objects + 1):
        for view, name in enumerate(names):
            path = folder / name.format(number)
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(object_view(number, view, size=48, variation=0.3)).save(path)
    return folder


def coil(folder, objects):
    return write(folder, [f"obj{{0}}__{angle}.png" for angle in (0, 90, 180, 270, 45)], objects)


def test_aloi_is_read_as_it_is_distributed(shared):
    turntable = read_turntable(shared / "data" / "aloi-sample")
    assert [path.stem for path in turntable.taught[0]] == [f"32_r{a}" for a in (0, 90, 180, 270)]
    assert [trial.title for trial in turntable.trials] == ["light colour"] * 12 + ["view"] * 68


def test_lights_are_sorted_and_other_images_counted(tmp_path):
    names = ("r0", "r90", "r180", "r270", "r5", "i110", "l8c3", "c")
    write(tmp_path, [f"{{0}}/{{0}}_{name}.png" for name in names], 2)
    (tmp_path / "1" / "1_r90.png").unlink()
    turntable = read_turntable(tmp_path)
    found = {trial.path.stem: trial.title for trial in turntable.trials}
    assert found == {"2_r5": "view", "2_i110": "light colour", "2_l8c3": "light direction"}
    assert len(turntable.unused) == 8


def test_other_folders_are_refused(tmp_path):
    with pytest.raises(HmaxError, match="name them as in ALOI"):
        read_turntable(write(tmp_path, ["mug{0}.png"], 2))


def test_the_sweep_agrees_with_the_products_tables_but_never_widens():
    rng = np.random.default_rng(0)
    rows = {name: rng.dirichlet([0.02] * 256, 120).astype("f4") for name in ("vector", *CUES)}
    taught, queries = ({k: v[run] for k, v in rows.items()} for run in (np.s_[:80], np.s_[80:]))
    comparison = SchemeComparison(taught, np.arange(80) // 4, 0, sweep=True)
    outcomes = {outcome.setting: outcome for outcome in comparison.run(queries)}
    standardised, distances = comparison.distances(queries)
    index = get_scheme("lfsh", 13, 50).build(comparison.vectors, {})
    found, outcome = index.candidates(standardised["vector"], {}), outcomes[Setting("lfsh", 13, 50)]
    assert outcome.candidates.tolist() == found.counts.tolist()
    assert outcome.nearest.tolist() == [
        r[d[r].argmin()] for r, d in zip(found, distances, strict=True)
    ]
    fine = outcomes[Setting("cfsh", 256, 1)]
    assert not fine.candidates.any() and (fine.nearest == -1).all()


def test_the_command_draws_every_figure_and_names_a_bad_image(tmp_path, capsys):
    folder, output = coil(tmp_path / "coil", 17), tmp_path / "out"
    (folder / "obj3__15.png").write_text("not an image")
    assert run(["reproduce", "hashing", str(folder), "-o", str(output), "--splits", "1"]) == 1
    assert capsys.readouterr().err.count("obj3__15.png") == 1
    tables = {path.stem: list(csv.DictReader(path.open())) for path in output.glob("*.csv")}
    assert set(tables) == {"figure2", "figure3", "figure4", "figure5", "fusion"}
    assert {path.stem for path in output.glob("*.png")} == set(tables)
    assert all(row["test"].startswith("simulated") for row in tables["figure3"])
    exhaustive = [row for row in tables["figure5"] if row["scheme"] == "exhaustive"]
    assert [(row["objects"], row["cost"]) for row in exhaustive] == [("10", "1600"), ("17", "4624")]
    assert all(float(row["accuracy"]) > 80 for row in exhaustive)


def test_an_interrupted_run_goes_on_where_it_stopped(tmp_path, monkeypatch):
    folder, ran, run_trials = coil(tmp_path / "coil", 2), [], Repeat.run
    monkeypatch.setattr("hmax.experiments.hashing.figures.draw_all", lambda *arguments: None)
    expected = reproduce_hashing(folder, tmp_path / "whole", repeats=1).points
    monkeypatch.setattr(Repeat, "run", lambda self, t: ran.append(t) or run_trials(self, t))

    def interrupt(done, total):
        if 2 * done >= total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        reproduce_hashing(folder, tmp_path / "out", repeats=1, n_jobs=1, progress=interrupt)
    assert len(ran) == 2
    assert reproduce_hashing(folder, tmp_path / "out", repeats=1).points == expected
    assert len(ran) == 4

import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import GOOD, torchrun

import qacore
from qacore.models.weights import read_weights
from qacore.train import loop
from qacore.train.__main__ import main
from qacore.train.cnn3d_task import PaperTask, ThinDataTask
from qacore.train.local_task import LocalTask


def train(model, data, out, *options):
    return main([model, str(data), "--out", str(out), "--device", "cpu", *map(str, options)])


def history(out):
    return read_weights(out / loop.CHECKPOINT, "checkpoint").record["history"]


@pytest.mark.parametrize(("recipe", "task"), [("paper", PaperTask), ("thin", ThinDataTask)])
def test_3dcnn_learns_and_ships_its_best_weights(dataset, tmp_path, monkeypatch, recipe, task):
    """One batch is repeated: with new poses at each step, so short a run's loss is only noise."""
    loss = task.loss
    monkeypatch.setattr(task, "loss", lambda self, step, rng: loss(self, 0, np.random.default_rng(0)))
    assert train("3dcnn", dataset, tmp_path, "--recipe", recipe, "--steps", 16, "--validations", 2) == 0
    first, last = history(tmp_path)
    assert last["training_loss"] < 0.7 * first["training_loss"]
    record = read_weights(tmp_path / "3dcnn.safetensors", "3dcnn").record
    best = min((last, first), key=lambda row: row["loss"] if recipe == "paper" else -row["pearson"])
    assert record["figures"] == best
    assert record["data"]["validation"] == {"targets": 1, "models": 4}
    assert 0 < qacore.score(GOOD, tmp_path / "3dcnn.safetensors", poses=1).quality < 1
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_local_trains_from_nothing_in_two_stages(natives, dataset, tmp_path):
    assert train("evidence", natives, tmp_path / "a", "--steps", 30, "--validations", 2) == 0
    start = tmp_path / "a" / "evidence.safetensors"
    assert train("local", dataset, tmp_path / "b", "--start", start, "--steps", 30, "--validations", 2) == 0
    for stage in "ab":
        first, last = history(tmp_path / stage)
        assert last["training_loss"] < first["training_loss"]
    weights = tmp_path / "b" / "local.safetensors"
    assert "qacore.train evidence" in read_weights(weights, "local").record["started_from"]["command"]
    assert 0 < qacore.score(GOOD, weights).quality < 1


@pytest.mark.parametrize(("model", "options"), [("local", []), ("3dcnn", ["--start", "3dcnn"])])
def test_fine_tuning_starts_from_the_shipped_weights(dataset, tmp_path, model, options):
    assert train(model, dataset, tmp_path, "--steps", 1, "--rate", 1e-9, *options) == 0
    tuned, shipped = (
        qacore.score(GOOD, name, poses=1) for name in (tmp_path / f"{model}.safetensors", model)
    )
    assert (tuned.raw or tuned.quality) == pytest.approx(shipped.raw or shipped.quality, abs=1e-3)


@pytest.mark.parametrize(("model", "task"), [("local", LocalTask), ("3dcnn", ThinDataTask)])
def test_an_interrupted_run_resumes_to_the_same_weights(dataset, tmp_path, monkeypatch, model, task):
    options, loss = ("--steps", 6, "--validations", 2), task.loss

    def interrupted(self, step, rng):
        if step == 4:
            raise KeyboardInterrupt
        return loss(self, step, rng)

    assert train(model, dataset, tmp_path / "whole", *options) == 0
    with monkeypatch.context() as patch:
        patch.setattr(task, "loss", interrupted)
        assert train(model, dataset, tmp_path / "cut", *options) == 130
    assert len(history(tmp_path / "cut")) == 1
    assert train(model, dataset, tmp_path / "cut", *options, "--resume") == 0
    for name, kind in ((loop.CHECKPOINT, "checkpoint"), (f"{model}.safetensors", model)):
        whole, cut = (read_weights(tmp_path / run / name, kind).tensors for run in ("whole", "cut"))
        torch.testing.assert_close(cut, whole, rtol=0, atol=0)


def test_an_earlier_run_is_neither_overwritten_nor_resumed_with_other_settings(dataset, tmp_path, capsys):
    assert train("local", dataset, tmp_path, "--steps", 2) == 0
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert train("local", dataset, tmp_path, "--steps", 2) == 1
    assert train("local", dataset, tmp_path, "--steps", 3, "--resume") == 1
    first, second = capsys.readouterr().err.splitlines()
    assert "--resume" in first
    assert "steps was 2" in second
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def largest_difference(first, second):
    a, b = (read_weights(out / loop.CHECKPOINT, "checkpoint").tensors for out in (first, second))
    return max(
        float((a[name] - b[name]).abs().max())
        for name in a
        if name[:8] == "network/" and "tracked" not in name
    )


@pytest.mark.parametrize("model", ["3dcnn", "local"])
def test_two_processes_train_as_one_does_with_two_batches(dataset, tmp_path, model):
    options = ["--steps", 2, "--validations", 1, "--rate", 1e-4, "--device", "cpu"]
    result = torchrun("qacore.train", model, dataset, "--out", tmp_path / "two", *options)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("best weights") == 1
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # as torchrun does
    try:
        for batches in (1, 2):
            assert train(model, dataset, tmp_path / f"{batches}", *options, "--batches", batches) == 0
    finally:
        torch.set_num_threads(threads)
    assert largest_difference(tmp_path / "two", tmp_path / "2") < 1e-6
    assert largest_difference(tmp_path / "two", tmp_path / "1") > 1e-5


def test_a_run_that_is_killed_resumes_to_the_same_weights(dataset, tmp_path):
    options = ["--steps", "30", "--validations", "6", "--device", "cpu"]
    assert train("local", dataset, tmp_path / "whole", *options) == 0
    command = [
        sys.executable,
        "-u",
        "-m",
        "qacore.train",
        "local",
        dataset,
        "--out",
        tmp_path / "killed",
        *options,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        for _ in range(3):
            process.stdout.readline()  # which comes between the best weights and the checkpoint
        process.kill()
    assert len(history(tmp_path / "killed")) < 6
    assert train("local", dataset, tmp_path / "killed", *options, "--resume") == 0
    assert largest_difference(tmp_path / "whole", tmp_path / "killed") == 0
    assert history(tmp_path / "killed") == history(tmp_path / "whole")

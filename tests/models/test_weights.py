import json
import pickle

import pytest
import safetensors.torch
import torch
from helpers import NATIVE

import qacore
from qacore.models.loading import load_model
from qacore.models.weights import SHIPPED, Weights, read_weights, write_weights


@pytest.mark.parametrize("name", ["local", "3dcnn"])
def test_shipped_weights_say_where_they_come_from(name):
    record = read_weights(name, name).record
    assert record["command"].startswith(f"python -m qacore.train {name} decoys_train")
    assert "decoys_test" not in json.dumps(record)
    assert record["data"]["training"]["models"] > 1000
    assert record["seed"] == 0
    assert record["figures"]["pearson"] > 0.5


def test_shipped_weights_are_under_40_mb():
    assert 0 < sum(path.stat().st_size for path in SHIPPED.iterdir()) < 40e6


def test_weights_load_once_and_again_when_their_file_changes(tmp_path):
    path, weights = tmp_path / "mine.safetensors", read_weights("local", "local")
    write_weights(path, weights)
    first = load_model(path)
    assert load_model(str(path)) is first
    assert qacore.score(NATIVE, path).quality == qacore.score(NATIVE).quality
    write_weights(path, weights)
    assert load_model(path) is not first


def newer(path):
    header = json.dumps({"format": 99, "kind": "local", "record": {}})
    safetensors.torch.save_file({"a": torch.ones(1)}, path, {"qacore": header})


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: path.write_bytes((SHIPPED / "local.safetensors").read_bytes()[:-100]), "damaged"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_bytes(pickle.dumps({"a": 1})), "not a qacore weight file"),
        (lambda path: safetensors.torch.save_file({"a": torch.ones(1)}, path), "not a qacore weight file"),
        (
            lambda path: write_weights(path, Weights("local", {"a": torch.ones(1)}, {})),
            "not those of a local",
        ),
        (
            lambda path: write_weights(path, Weights("local", {"a": torch.tensor(torch.nan)}, {})),
            "non-finite",
        ),
        (lambda path: write_weights(path, Weights("checkpoint", {}, {})), "holds checkpoint weights"),
        (newer, "newer qacore"),
        (lambda path: None, "unknown model"),
    ],
)
def test_unusable_weights_name_their_cause(tmp_path, write, cause):
    write(tmp_path / "w.safetensors")
    with pytest.raises(qacore.InputError, match=cause):
        qacore.score(NATIVE, tmp_path / "w.safetensors")

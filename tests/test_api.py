import subprocess
import sys
import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from helpers import BAD, GOOD, NATIVE, atom_lines, joined, part

import qacore
from qacore.structure.io import parse


def test_3dcnn_prefers_the_good_model_by_more_than_its_spread():
    good, bad = (qacore.score(path, "3dcnn", poses=12) for path in (GOOD, BAD))
    assert 0 < bad.quality < good.quality < 1
    assert bad.raw - good.raw > 3 * max(good.sd, bad.sd) > 0


def test_3dcnn_repeats_itself_for_a_seed_with_any_threads_and_with_gradcam(small):
    first = qacore.score(small, "3dcnn", poses=5)
    assert qacore.score(small, "3dcnn", poses=5, seed=1).raw != first.raw
    assert qacore.score(small, "3dcnn", poses=5, per_residue=True).raw == pytest.approx(first.raw, abs=1e-6)
    threads = torch.get_num_threads()
    try:
        for count in (1, 3):
            torch.set_num_threads(count)
            assert qacore.score(small, "3dcnn", poses=5).raw == pytest.approx(first.raw, abs=1e-6)
            assert torch.get_num_threads() == count
    finally:
        torch.set_num_threads(threads)


def test_a_wide_structure_is_scored_by_tiles_with_a_warning(native, small):
    far = part(native, 90, 187)
    result = qacore.score(joined(small, replace(far, coords=far.coords + 150)), "3dcnn", poses=2)
    raws = [qacore.score(tile, "3dcnn", poses=2).raw for tile in (small, far)]
    assert result.raw == pytest.approx(
        np.average(raws, weights=[len(small.coords), len(far.coords)]), abs=0.01
    )
    assert result.status == "warning"
    assert "2 tiles" in result.message


@pytest.mark.parametrize("model", ["local", "3dcnn"])
@pytest.mark.parametrize(
    ("kept", "cause"), [(["CA"], "lack N, CA or C"), (["N", "CA", "C", "O", "CB"], "side-chain")]
)
def test_models_without_their_atoms_get_no_number(model, kept, cause):
    text = "\n".join(line for line in atom_lines() if line[12:16].strip() in kept)
    with pytest.raises(qacore.InputError, match=cause):
        qacore.score(parse(text.encode()), model)


def test_a_residue_without_a_backbone_is_reported(native):
    score = qacore.score(parse("\n".join(atom_lines()[1:]).encode()))
    assert len(score.residue_quality) == len(score.structure) == len(native) - 1
    assert "not scored: 1" in score.message


def test_true_scores_count_the_residues_that_local_cannot_score(native):
    source = parse("\n".join(atom_lines()[1:]).encode())
    score, true = qacore.score(source, native=native), qacore.compare(source, native)
    assert (score.comparison.gdt_ts, score.comparison.lddt) == (1, true.lddt)
    np.testing.assert_array_equal(score.comparison.residue_lddt, true.residue_lddt[1:])


def test_an_unrelated_native_costs_only_the_comparison(native):
    score = qacore.score(part(native, 0, 80), native=part(native, 90, 180))
    assert score.comparison is None
    assert "share no sequence" in score.message


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"device": "tpu9"}, "device"),
        ({"device": "cuda:99"}, "device"),
        ({"device": "meta"}, "device"),
        ({"poses": 0}, "poses"),
    ],
)
def test_bad_options_name_their_cause(options, cause):
    with pytest.raises(qacore.InputError, match=cause):
        qacore.score(NATIVE, **options)


def test_importing_and_asking_for_help_do_not_import_torch():
    code = "import sys, qacore.cli, qacore.train.__main__; qacore.cli._parser(); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_stray_atom_costs_no_memory_in_any_feature(tmp_path):
    lone = "ATOM   9000  CA  GLY A 900    9999.0009999.0009999.000"  # one with a residue would be left out
    (tmp_path / "stray.pdb").write_text("\n".join([*atom_lines(), lone]))
    stray = qacore.read(tmp_path / "stray.pdb")
    works = [partial(qacore.score, native=stray), partial(qacore.gradcam, poses=1), qacore.sensitivity]
    for work in works:
        work(stray)  # loads and compiles
    tracemalloc.start()
    try:
        for work in works:
            work(stray)
        with pytest.raises(qacore.InputError, match="past the limit"):
            qacore.voxelize(stray)
        assert tracemalloc.get_traced_memory()[1] < 300e6
    finally:
        tracemalloc.stop()

import numpy as np

from qacore.report.colours import DEFAULT
from qacore.report.sequences import group_sequences
from qacore.report.tables import Row, ranked_table


def row(path, quality, *sequences):
    return Row(path, 1, "local", "ok", "", 10, quality, estimates="lDDT", sequences=sequences)


def test_parts_of_a_sequence_group_but_mutants_and_complexes_do_not(native):
    (whole,) = native.sequences
    parts = [(whole,), (whole[20:150],), (whole[:60] + whole[75:],), ("HHHHHH" + whole[:120],)]
    others = [(whole[:90] + "W" + whole[91:],), (whole[::-1],), (whole, whole)]
    leaders = group_sequences(parts + others[1:])
    assert {leaders[model] for model in parts} == {(whole,)}
    assert len(set(group_sequences([(whole,), *others]).values())) == 4


def test_each_sequence_is_ranked_apart_and_partial_models_are_flagged(native):
    (whole,) = native.sequences
    lines = ranked_table(
        [row("a", 0.3, whole), row("b", 0.9, whole[::-1]), row("c", 0.5, whole[:100])]
    ).splitlines()
    ranks = [(line.split()[0], line.split()[-1]) for line in lines if "0." in line]
    assert ranks == [("1", "c"), ("2", "a"), ("1", "b")]
    assert sum("different parts" in line for line in lines) == 1
    assert "cannot be compared" in lines[-1]
    assert "different" not in ranked_table([row("a", 0.3, whole), row("c", 0.5, whole)])


def test_poor_is_red_and_good_is_blue():
    assert DEFAULT.rgb(np.array([0.0, 1.0])).argmax(axis=1).tolist() == [0, 2]

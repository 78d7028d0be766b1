import numpy as np
import pytest
import torch

from qacore.train.isotropic import IsotropicConv, towards_isotropic
from qacore.train.losses import margin_ranking_loss, sample_bins
from qacore.train.metrics import mean_interval, ranking


@pytest.mark.parametrize("seed", range(3))
def test_the_ranking_loss_is_equations_7_to_10(seed):
    s, gdt = np.random.default_rng(seed).random((2, 9))
    terms = [
        (abs(gdt[i] - gdt[j]) > 0.1) * max(0, 1 - (1 if gdt[i] <= gdt[j] else -1) * (s[i] - s[j]))
        for i, j in np.ndindex(9, 9)
    ]
    assert margin_ranking_loss(torch.tensor(s), torch.tensor(gdt)).item() == pytest.approx(sum(terms) / 81)


def test_each_bin_gives_one_decoy_and_the_best_is_in_the_top_bin():
    gdt = np.append(np.repeat(np.arange(8) + 0.5, 5), [0, 9]) / 9
    for seed in range(5):
        picked = gdt[sample_bins(gdt, 9, np.random.default_rng(seed))]
        assert np.floor(9 * picked).tolist() == [0, 1, 2, 3, 4, 5, 6, 7, 9]


@pytest.mark.parametrize("gdt", [[0.5], [0.5] * 20, [0.1, 0.9]])
def test_empty_bins_borrow_from_others(gdt):
    picked = sample_bins(np.array(gdt), 9, np.random.default_rng(0))
    assert len(picked) == 9
    assert len(set(picked)) == min(len(gdt), 9)


def test_a_constant_score_earns_nothing():
    figures = ranking(np.array([0.9, 0.5, 0.1]), np.ones(3))
    assert figures == pytest.approx({"loss": 0.4, "pearson": 0, "spearman": 0, "kendall": 0})


def test_the_interval_is_about_two_standard_errors():
    values = np.random.default_rng(0).normal(size=400)
    mean, low, high = mean_interval(np.append(values, np.nan))
    assert (low, high) == pytest.approx((mean - 0.098, mean + 0.098), abs=0.015)


def test_an_isotropic_stand_in_equals_the_convolution_that_it_writes():
    torch.manual_seed(0)
    conv, grids = torch.nn.Conv3d(3, 4, 3), torch.randn(2, 3, 5, 6, 7)
    stand_in, again = IsotropicConv(conv), IsotropicConv(conv)
    stand_in.write_to(conv)
    again.read_from(conv)
    torch.testing.assert_close(stand_in(grids), conv(grids))
    torch.testing.assert_close(again.weight, stand_in.weight)
    torch.testing.assert_close(towards_isotropic(conv.weight, 0), conv.weight)

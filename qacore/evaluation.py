"""``qacore evaluate``: how well a network, and its peers, rank labelled decoys."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from qacore import api
from qacore.errors import InputError
from qacore.report import plots
from qacore.report.tables import Cell, aligned, csv_file
from qacore.results import Score
from qacore.structure.io import read_bytes
from qacore.train.dataset import Decoy, Target
from qacore.train.metrics import RANKING, known_mean, mean_interval, pearson, ranking
from qacore.train.tables import number, read_table

Peers = dict[str, dict[tuple[str, str], float]]  # by method, then by target and model; higher is better
FIGURES = (*RANKING, "error", "residue_r", "within_model_r")
_PEER_COVERAGE = 0.9  # of a target's models, for a peer to be judged on it
_SPREAD_DECOYS, _SPREAD_POSES = 5, 900
_MAX_FUNNELS = 100


@dataclass(frozen=True)
class TargetResult:
    target: Target
    quality: np.ndarray
    figures: dict[str, dict[str, float]]  # by method


def read_peers(path: Path) -> Peers:
    """A table with `target`, `model` and a column of scores for each method."""
    peers: Peers = defaultdict(dict)
    for row in read_table(read_bytes(path), str(path), ("target", "model")):
        for method in (column for column in row if column not in ("target", "model", "")):
            peers[method][row["target"], row["model"]] = number(
                row[method], f"{path}, {method} of {row['model']}"
            )
    return peers


def evaluate(targets: Sequence[Target], model: str, peers: Peers, **options: Any) -> list[TargetResult]:
    """Score every decoy that can be judged. `options` are those of `qacore.score`."""
    if model in peers:
        raise InputError(f"a peer is also called {model!r}: rename its column")
    results = []
    for target in tqdm(targets, "scoring", leave=False, disable=None):
        scores, decoys = [], []
        for decoy in target.decoys:
            try:
                scores.append(api.score(decoy.structure, model, **options))
                decoys.append(decoy)
            except InputError as error:
                tqdm.write(f"left out {target.name}/{decoy.name}: {error}", sys.stderr)
        if not decoys:
            continue
        target = replace(target, decoys=decoys)
        quality = np.array([score.quality for score in scores])
        figures = {model: _ranking(target.gdt_ts, quality) | _accuracy(target, scores)}
        for method, table in peers.items():
            theirs = np.array([table.get((target.name, decoy.name), np.nan) for decoy in target.decoys])
            if (known := np.isfinite(theirs)).mean() >= _PEER_COVERAGE:
                figures[method] = _ranking(target.gdt_ts[known], theirs[known])
        results.append(TargetResult(target, quality, figures))
    if not results:
        raise InputError("no model of the data set could be scored")
    return results


def _ranking(gdt_ts: np.ndarray, quality: np.ndarray) -> dict[str, float]:
    """Nothing for a lone model, which is always the best."""
    return ranking(gdt_ts, quality) if len(gdt_ts) > 1 else {}


def _accuracy(target: Target, scores: list[Score]) -> dict[str, float]:
    truth = [decoy.lddt for decoy in target.decoys] if scores[0].estimates == "lDDT" else target.gdt_ts
    figures = {"error": known_mean(np.abs(np.array([score.quality for score in scores]) - truth))}
    if scores[0].residue_quality is not None:
        pairs = [_by_residue(decoy, score) for decoy, score in zip(target.decoys, scores, strict=True)]
        figures["residue_r"] = pearson(*np.hstack(pairs))
        figures["within_model_r"] = known_mean([pearson(*pair) for pair in pairs])
    return figures


def _by_residue(decoy: Decoy, score: Score) -> np.ndarray:
    """(2, R) the true lDDT and the estimate, of the residues that were scored."""
    return np.array([decoy.residue_lddt[decoy.structure.rows_of(score.structure)], score.residue_quality])


def summary(results: Sequence[TargetResult]) -> str:
    """A table of targets, then means over targets for each set and for all."""
    methods = list(dict.fromkeys(method for result in results for method in result.figures))
    ours = [name for name in FIGURES if any(name in result.figures[methods[0]] for result in results)]
    rows: list[Sequence[Cell]] = [["target", "models", *ours, *(f"R {method}" for method in methods[1:])]]
    for result in results:
        theirs = (result.figures.get(method, {}).get("pearson") for method in methods[1:])
        rows.append(
            [result.target.name, len(result.quality), *map(result.figures[methods[0]].get, ours), *theirs]
        )
    sets: dict[str, list[TargetResult]] = defaultdict(list)
    for result in results:
        sets[result.target.subset or "no set"].append(result)
    groups = [*(sets.items() if len(sets) > 1 else ()), ("all targets", results)]
    means = [
        f"{name}: means over targets, with 95% intervals\n{_means(group, methods, ours)}"
        for name, group in groups
    ]
    return "\n\n".join([aligned(rows), *means])


def _means(results: Sequence[TargetResult], methods: list[str], names: list[str]) -> str:
    rows: list[Sequence[Cell]] = [["method", "targets", *names]]
    for method in methods:
        if figures := [result.figures[method] for result in results if method in result.figures]:
            means = (mean_interval(np.array([row.get(name, np.nan) for row in figures])) for name in names)
            cells = [
                "{:.3f} ({:.2f}, {:.2f})".format(*mean) if np.isfinite(mean[0]) else "" for mean in means
            ]
            rows.append([method, len(figures), *cells])
    return aligned(rows)


def write_report(results: Sequence[TargetResult], out: Path, model: str, **options: Any) -> None:
    """Write the figures and scores as CSV, the funnel plots and, for a 3DCNN, the spread over poses."""
    with csv_file(out / "targets.csv", ("set", "target", "models", "method", *FIGURES)) as write:
        for result in results:
            head = (result.target.subset, result.target.name, len(result.quality))
            write([*head, method, *map(figures.get, FIGURES)] for method, figures in result.figures.items())
    with csv_file(out / "models.csv", ("set", "target", "model", "gdt_ts", "lddt", "quality")) as write:
        for result in results:
            target = result.target
            pairs = zip(target.decoys, result.quality.tolist(), strict=True)
            write(
                [target.subset, target.name, decoy.name, decoy.gdt_ts, decoy.lddt, value]
                for decoy, value in pairs
            )
    largest = sorted(results, key=lambda result: -len(result.quality))[:_MAX_FUNNELS]
    plots.plot_funnels(
        {r.target.name: (r.target.gdt_ts, r.quality) for r in largest}, model, out / "funnels.png"
    )

    target, spread = largest[0].target.thinned(_SPREAD_DECOYS), {}
    options.update(poses=_SPREAD_POSES, per_residue=False)
    for decoy in target.decoys:
        score = api.score(decoy.structure, model, **options)
        if score.pose_scores is None:
            return
        spread[f"{decoy.name} (GDT_TS {decoy.gdt_ts:.2f})"] = score.pose_scores
    plots.plot_pose_spread(spread, target.name, out / "pose_spread.png")

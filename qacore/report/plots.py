"""The plots of training and evaluation, written to files without a display."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qacore.files import replacing


def plot_learning_curves(history: Sequence[Mapping[str, float]], path: Path) -> None:
    """The training loss and each validation figure, against the step."""
    names = [name for name in history[0] if name != "step"]
    figure, panels = _panels(names)
    for name, panel in zip(names, panels, strict=True):
        panel.plot([row["step"] for row in history], [row[name] for row in history], marker="o", markersize=3)
    figure.supxlabel("training step")
    save(figure, path)


def plot_funnels(targets: Mapping[str, tuple[np.ndarray, np.ndarray]], model: str, path: Path) -> None:
    """Quality against GDT_TS for each target's (gdt_ts, quality), with a ring on the top pick."""
    figure, panels = _panels(list(targets))
    for (gdt_ts, quality), panel in zip(targets.values(), panels, strict=True):
        top = quality.argmax()
        panel.scatter(gdt_ts, quality, s=12)
        panel.scatter(gdt_ts[top], quality[top], s=90, facecolors="none", edgecolors="C1", linewidths=1.5)
        panel.set(xlim=(0, 1), ylim=(0, 1))
    figure.supxlabel("true GDT_TS (ring: the top pick)")
    figure.supylabel(f"quality by {model}", parse_math=False)
    save(figure, path)


def plot_pose_spread(scores: Mapping[str, np.ndarray], target: str, path: Path) -> None:
    """Histograms of each named model's raw score over poses, as in Derevyanko et al. 2018, Figure 5."""
    figure = Figure(figsize=(8, 4), layout="constrained")
    panel = figure.subplots()
    bins = np.histogram_bin_edges(np.concatenate(list(scores.values())), 80).tolist()
    for name, values in scores.items():
        panel.hist(values, bins, alpha=0.6, label=plain(name))
    panel.set(xlabel="raw score s (lower is better)", ylabel="poses")
    panel.set_title(target, parse_math=False)
    figure.legend(loc="outside right upper", fontsize="small")
    save(figure, path)


def plot_confusion(counts: np.ndarray, labels: Sequence[str], path: Path) -> None:
    """How many chains of each true label (rows) got each label, shaded by the share of the row."""
    side = min(3 + 0.5 * len(labels), 20)
    figure = Figure(figsize=(side, side), layout="constrained")
    panel = figure.subplots()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    panel.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        panel.text(column, row, counts[row, column], ha="center", va="center", color=colour)
    panel.set_xticks(range(len(labels)), labels, rotation=45, ha="right", parse_math=False)
    panel.set_yticks(range(len(labels)), labels, parse_math=False)
    panel.set(xlabel="the network's label", ylabel="true label", title="validation chains")
    save(figure, path)


def _panels(titles: Sequence[str]) -> tuple[Figure, list[Axes]]:
    columns = math.ceil(math.sqrt(len(titles)))
    rows = math.ceil(len(titles) / columns)
    figure = Figure(figsize=(2.6 * columns + 1, 2.2 * rows + 0.6), layout="constrained")
    panels = [figure.add_subplot(rows, columns, index + 1) for index in range(len(titles))]
    for title, panel in zip(titles, panels, strict=True):
        panel.set_title(title, fontsize="medium", parse_math=False)
    return figure, panels


def plain(text: str) -> str:
    """`text`, safe from being read as mathematics."""
    return text.replace("$", r"\$")


def save(figure: Figure, path: Path) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=90)

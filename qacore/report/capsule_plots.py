"""Pictures of what a chain's class rests on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure, SubFigure

from qacore.errors import InputError, check_choice
from qacore.report.plots import plain, save
from qacore.results import Sensitivity

MAX_CHAINS = 12


def plot_sensitivity(results: Sequence[Sensitivity], path: Path) -> None:
    """Three panels for each chain: activation vectors, channel scores, and movement along the chain."""
    check_choice("a plot's extension", path.suffix.lower(), (".png", ".pdf", ".svg"))
    if len(results) > MAX_CHAINS:
        raise InputError(f"a plot holds up to {MAX_CHAINS} chains, not {len(results)}: select fewer")
    figure = Figure(figsize=(11, 6 * len(results)), layout="constrained")
    for result, block in zip(results, figure.subfigures(len(results), squeeze=False)[:, 0], strict=True):
        _chain(result, block)
    save(figure, path)


def _chain(result: Sensitivity, block: SubFigure) -> None:
    before, strongest = result.classification, max(result.effects, key=lambda effect: effect.movement)
    panels = block.subplot_mosaic([["vectors", "channels"], ["chain", "chain"]])
    block.suptitle(plain(f"Chain {before.chain}: {before.label}, confidence {before.confidence:.2f}"))
    width, rows = 0.8 / len(before.classes), np.arange(len(result.channels))
    for index, name in enumerate(map(plain, before.classes)):
        panels["vectors"].plot(before.capsules[index], "o-", color=f"C{index}", markersize=3, label=name)
        panels["vectors"].plot(strongest.capsules[index], "--", color=f"C{index}")
        norms = [channel.norms[index] for channel in result.channels]
        panels["channels"].barh(rows - 0.4 + (index + 0.5) * width, norms, width, color=f"C{index}")
    panels["vectors"].legend(fontsize="small")
    panels["vectors"].set_title(plain(f"Activation vectors (dashed: {result.change} {strongest.name})"))
    panels["vectors"].set_xlabel("dimension")
    panels["channels"].set_yticks(rows, [channel.name.replace("_", " ") for channel in result.channels])
    panels["channels"].invert_yaxis()
    panels["channels"].set(title="Input channels", xlabel="capsule movement without the channel")

    chain, values = result.structure, np.nan_to_num(result.residue_values)
    ascending = (np.diff(chain.number) > 0).all()
    places = chain.number if ascending else np.arange(1, len(chain) + 1)
    panels["chain"].bar(places, values, width=1, color="#54278f")
    peaks = np.flatnonzero((values > np.append(0, values[:-1])) & (values > np.append(values[1:], 0)))
    peaks = peaks[values[peaks] > 0.15 * values.max()]
    for row in peaks[np.argsort(-values[peaks])[:5]]:
        name = plain(f"{chain.name[row]} {chain.span(row, row)}")
        panels["chain"].annotate(name, (places[row], values[row]), ha="center", va="bottom", fontsize="small")
    panels["chain"].margins(x=0.02, y=0.1)
    panels["chain"].set(xlabel="residue" if ascending else "place in the chain", ylabel="capsule movement")

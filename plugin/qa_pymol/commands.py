"""The commands. Their docstrings are PyMOL's help text, and each imports torch only when it runs."""

from functools import partial
from typing import TYPE_CHECKING, Any

from pymol import cmd

from qacore import defaults
from qacore.errors import check_choice

from .arguments import integer, positive, stores_b

if TYPE_CHECKING:
    from qacore.viewing.commands import ObjectClass, ObjectScore, ObjectSensitivity


def qa_score(
    selection: str = "all",
    model: str = defaults.MODEL,
    state: int = -1,
    poses: int = defaults.POSES,
    reference: str = "",
    store: str = "",
    device: str = "auto",
    quiet: int = 1,
    palette: str = "default",
    *,
    _self: Any = cmd,
) -> list["ObjectScore"]:
    """
    DESCRIPTION

        Ranks protein models, and colours each from red (poor) to blue (good).
        qa_restore puts your colours back.

    USAGE

        qa_score [ selection [, model [, state [, poses [, reference [, store [, device ]]]]]]] [, palette=]

    ARGUMENTS

        selection = atoms to score; each object is one model {default: all}

        model = local (estimates lDDT for each residue), 3dcnn (estimates GDT_TS,
        and colours by Grad-CAM) or a weight file {default: local}

        state = a state, 0 for every state, or -1 for the one shown {default: -1}

        poses = random poses that 3dcnn averages {default: 90}

        reference = an object, selection or file with the native structure, to
        add the true GDT_TS, TM-score and lDDT {default: none}

        store = b to write 100 x quality into the B-factors, for good {default: none}

        device = cpu, cuda or mps {default: the best one present}

        palette = default, rainbow or alphafold

    EXAMPLE

        qa_score model_*, reference=native

    SEE ALSO

        qa_gradcam, qa_inspect, qa_restore
    """
    from qacore.viewing.commands import score

    from .selection import reference_structure, selected_models
    from .showing import show

    in_b, quiet, poses = stores_b(store), integer(quiet, "quiet"), integer(poses, "poses")
    models = selected_models(selection, integer(state, "state"), _self)
    native = reference_structure(reference, _self) if reference else None
    outcome = score(models, native, palette, model=model, poses=poses, device=device)
    return show(outcome, selection, in_b, quiet, _self)


def qa_gradcam(
    selection: str = "all",
    layer: int = defaults.GRADCAM_LAYER,
    poses: int = defaults.POSES,
    model: str = "3dcnn",
    state: int = -1,
    store: str = "",
    device: str = "auto",
    quiet: int = 1,
    palette: str = "default",
    map: str = "",
    level: float = defaults.LEVEL,
    export: str = "",
    *,
    _self: Any = cmd,
) -> list["ObjectScore"]:
    """
    DESCRIPTION

        Scores with the 3DCNN, and colours atoms by Grad-CAM: red where the
        network finds grounds for a worse score, blue where it finds none.
        All models share one scale. qa_restore puts your colours back.

    USAGE

        qa_gradcam [ selection [, layer [, poses [, model [, state [, store [, device ]]]]]]]
            [, palette=] [, map=] [, level=] [, export=]

    ARGUMENTS

        layer = the layer to explain, from 1 to 27; later ones are coarser {default: 10}

        model = 3dcnn, or a weight file of that network {default: 3dcnn}

        map = surface or volume, to show the map itself as well {default: none}

        level = the map's level, where 1 counts as worst {default: 0.5}

        export = a folder to write the map to, as .mrc {default: none}

        The others are those of qa_score.

    SEE ALSO

        qa_score, qa_density, qa_restore
    """
    from qacore.models.loading import load_3dcnn
    from qacore.viewing.commands import score
    from qacore.viewing.maps import gradcam_map

    from .selection import selected_models
    from .showing import show, show_maps

    load_3dcnn(model, device)
    check_choice("map", map or "surface", defaults.MAP_STYLES)
    in_b, quiet, state = stores_b(store), integer(quiet, "quiet"), integer(state, "state")
    options: dict[str, Any] = {"layer": integer(layer, "layer"), "poses": integer(poses, "poses")}
    options |= {"model": model, "device": device}
    outcome = score(selected_models(selection, state, _self), None, palette, **options)
    if map or export:
        scored = {model.name for model in outcome.values}
        models = [one for one in selected_models(selection, state, _self, as_seen=True) if one.name in scored]
        style = (positive(level, "level"), map == "volume", export, quiet)
        show_maps(models, lambda one: [gradcam_map(one.structure(), **options)], "cam", *style, _self)
    return show(outcome, selection, in_b, quiet, _self)


def qa_density(
    selection: str = "all",
    channels: str = "atoms",
    level: float = defaults.LEVEL,
    state: int = -1,
    export: str = "",
    quiet: int = 1,
    *,
    _self: Any = cmd,
) -> list[str]:
    """
    DESCRIPTION

        Shows what the networks see, as isosurfaces in a group for each object.
        Run it again after moving the object, or for another level.

    USAGE

        qa_density [ selection [, channels [, level [, state [, export ]]]]]

    ARGUMENTS

        channels = atoms (the 3DCNN's 11 atom types), capsule (the capsule
        network's 8 channels), all, or names and numbers joined by +. Empty
        channels are left out {default: atoms}

            1 sulfur, 2 amide_n, 3 aromatic_n, 4 guanidinium_n, 5 ammonium_n,
            6 carbonyl_o, 7 hydroxyl_o, 8 carboxyl_o, 9 sp2_c, 10 aromatic_c, 11 sp3_c

            aliphatic, aromatic, neutral, acidic, basic, glycine, alpha_carbon, beta_carbon

        level = a lone atom's density is 1 at its centre {default: 0.5}

        export = a folder to write the maps to, as .mrc {default: none}

    EXAMPLE

        qa_density model_1, sulfur+aromatic_c, level=0.3

    SEE ALSO

        qa_gradcam, qa_restore
    """
    from qacore.viewing.maps import channel_names, density_maps

    from .selection import selected_models
    from .showing import show_maps

    names, models = (
        channel_names(str(channels)),
        selected_models(selection, integer(state, "state"), _self, True),
    )
    style = (positive(level, "level"), False, export, integer(quiet, "quiet"))
    return show_maps(models, lambda one: density_maps(one.structure(), names), "density", *style, _self)


def qa_classify(
    selection: str = "all",
    model: str = defaults.CLASSIFIER,
    state: int = -1,
    device: str = "auto",
    quiet: int = 1,
    *,
    _self: Any = cmd,
) -> list["ObjectClass"]:
    """
    DESCRIPTION

        Gives the class of each chain, and the confidence in it. A chain that is
        nothing like the training set is unknown.

    USAGE

        qa_classify [ selection [, model [, state [, device ]]]]

    ARGUMENTS

        model = ras-isoform (KRAS or HRAS), ras-family (RAS or another GTPase)
        or a weight file {default: ras-isoform}

        The others are those of qa_score.

    SEE ALSO

        qa_sensitivity
    """
    from qacore.viewing.commands import classify

    from .selection import selected_models
    from .showing import show

    outcome = classify(selected_models(selection, integer(state, "state"), _self), model, device)
    return show(outcome, selection, False, integer(quiet, "quiet"), _self)


def qa_sensitivity(
    selection: str = "all",
    model: str = defaults.CLASSIFIER,
    by: str = "residue",
    remove: str = "",
    change: str = "remove",
    window: int = defaults.WINDOW,
    plot: str = "",
    state: int = -1,
    store: str = "",
    device: str = "auto",
    quiet: int = 1,
    *,
    _self: Any = cmd,
) -> list["ObjectSensitivity"]:
    """
    DESCRIPTION

        Colours each chain by what its class rests on: how far the class
        capsules move when a part is changed. White is ignored, and magenta is
        decisive. The object itself is not changed.

    USAGE

        qa_sensitivity [ selection [, model [, by [, remove [, change [, window [, plot ]]]]]]]
            [, state=] [, store=] [, device=]

    ARGUMENTS

        model = ras-isoform, ras-family or a weight file {default: ras-isoform}

        by = residue, window or element (helix, strand or coil) {default: residue}

        remove = a selection to change as one part, instead of scanning {default: none}

        change = remove, displace (3 A outwards) or retype {default: remove}

        window = residues in a window {default: 5}

        plot = a picture file for the activation vectors and channel scores {default: none}

    EXAMPLE

        qa_sensitivity 5xco and chain A, remove=resi 152-166

    SEE ALSO

        qa_classify, qa_restore
    """
    from qacore.viewing.commands import sensitivity

    from .objects import selected_objects
    from .selection import rows_in, selected_models
    from .showing import show

    in_b, quiet, window = stores_b(store), integer(quiet, "quiet"), integer(window, "window")
    models, part = selected_models(selection, integer(state, "state"), _self), None
    if remove:
        remove = f"resi {remove}" if not str(remove).strip("0123456789+-") else remove
        selected_objects(remove, _self)
        part = (remove, partial(rows_in, remove, cmd=_self))
    options = {"model": model, "by": by, "change": change, "window": window, "device": device}
    outcome = sensitivity(models, part, plot and _self.exp_path(plot), **options)
    return show(outcome, selection, in_b, quiet, _self)


def qa_restore(selection: str = "all", quiet: int = 1, *, _self: Any = cmd) -> int:
    """
    DESCRIPTION

        Puts back the colours that the qa_ commands replaced, and removes the
        maps and legends that they made. With no selection, it also closes the
        inspector.

    USAGE

        qa_restore [ selection ]
    """
    from . import ledger
    from .inspector.commands import close_inspector
    from .objects import selected_objects
    from .painting import restore

    names = selected_objects(selection, _self)
    if selection.strip("() ") in ("all", "*"):
        close_inspector(_self)
        ledger.remove(None, _self)
    ledger.remove({f"{name} {group}" for name in names for group in ("density", "cam")}, _self)
    count = restore(f"({selection})", _self)
    if not integer(quiet, "quiet"):
        print(f" qa_restore: restored the colours of {count} atoms")
    return count

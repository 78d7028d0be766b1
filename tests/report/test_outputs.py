import base64
import io
import re
from html.parser import HTMLParser

import gemmi
import numpy as np
import pytest
from helpers import BAD, GOOD, SHARED, atom_lines, needs_shared, odd_lines
from PIL import Image

import qacore
from qacore.cli import main
from qacore.report.colours import DEFAULT, PALETTES, UNSCORED, as_rgb
from qacore.report.regions import worst_regions
from qacore.report.tables import Residues
from qacore.structure.io import atom_tables, parse

NASTY = "=a \"b\" 'c'; <img src=x onerror=alert(1)>.pdb"


def test_the_page_ranks_keeps_names_as_text_and_lines_up_partial_models(tmp_path):
    (tmp_path / NASTY).write_text("\n".join(x for x in atom_lines(BAD) if int(x[22:26]) > 60))
    (tmp_path / "<b>.pdb").write_text("")
    assert main(["score", str(tmp_path), str(GOOD), "--report", str(tmp_path / "r.html")]) == 1
    page, tags, texts = (tmp_path / "r.html").read_text(), [], []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = (
        lambda tag, attrs: tags.append((tag, dict(attrs))),
        texts.append,
    )
    parser.feed(page)
    text = "".join(texts)
    assert text.index(GOOD.name) < text.index(NASTY) < text.index("<b>.pdb")
    assert not {"script", "b", "link"} & {tag for tag, _ in tags}
    assert all(re.match("#|data:", attrs.get("href", attrs.get("src", "#"))) for _, attrs in tags)
    [picture] = [attrs["src"] for tag, attrs in tags if tag == "img"]
    heat = np.array(Image.open(io.BytesIO(base64.b64decode(picture.split(",")[1])))) / 255
    partial = qacore.score(tmp_path / NASTY).residue_quality
    np.testing.assert_allclose(heat[0], DEFAULT.rgb(qacore.score(GOOD).residue_quality), atol=0.01)
    np.testing.assert_allclose(heat[1, -len(partial) :], DEFAULT.rgb(partial), atol=0.01)
    np.testing.assert_allclose(heat[1, : -len(partial)], [as_rgb(UNSCORED)] * (186 - len(partial)), atol=0.01)
    assert sum(tag == "path" for tag, _ in tags) == 2


def check_copy(source, folder):
    assert main(["score", str(source), "--annotate", str(folder)]) == 0
    [copy] = [path for path in folder.iterdir() if path.suffix in (".pdb", ".cif")]
    assert {path.suffix for path in folder.iterdir()} == {copy.suffix, ".pml", ".cxc", ".defattr"}
    before, after = (atom_tables(parse(path.read_bytes(), path.name)) for path in (source, copy))
    for state, (old, new) in enumerate(zip(before, after, strict=True), 1):
        score = qacore.score(source, state=state)
        np.testing.assert_allclose(new.coords, old.coords, atol=1e-3)
        np.testing.assert_allclose(
            new.b_factor[score.structure.source_index], 100 * score.atom_quality, atol=0.01
        )
        assert qacore.score(copy, state=state).quality == pytest.approx(score.quality, abs=1e-4)
    return copy, after[0]


@pytest.mark.parametrize("form", ["pdb", "cif"])
def test_a_copy_has_the_same_atoms_with_quality_for_b_factors(tmp_path, form):
    lines = [
        x[:12] + x[12:16].strip().ljust(4) + x[16:66] if x[:4] == "ATOM" else x
        for x in odd_lines(atom_lines())
    ]
    text = "\n".join(lines)
    (tmp_path / NASTY).write_text(
        text if form == "pdb" else parse(text.encode()).make_mmcif_document().as_string()
    )
    copy, table = check_copy(tmp_path / NASTY, tmp_path / "out")
    assert re.fullmatch(rf"\w+\.{form}", copy.name)
    assert table.b_factor[-1] == -1
    assert gemmi.read_structure(str(copy))[0][0][0]["CA"][0].element.name == "C"


@needs_shared
@pytest.mark.parametrize(
    "name", ["TS188_1", "protenix_5sb2.cif", "charmm_adk.pdb", "1orc.pdb", "1LCD.pdb", "3JQH.cif"]
)
def test_real_files_are_copied_whole(tmp_path, name):
    check_copy(SHARED / "formats" / name, tmp_path)


def test_the_worst_regions_are_the_troughs_and_stay_within_a_chain():
    quality, chain = np.full(100, 0.8), np.repeat(["A", "B"], 50)
    quality[10:18], quality[46:54], quality[80] = 0.2, 0.5, np.nan
    residues = Residues(chain, np.arange(100) - 5, np.full(100, ""), None, quality, None, None)
    first, *others = worst_regions(residues)
    assert (first.name, first.mean) == ("A 5-12", pytest.approx(0.2))
    assert others[0].name in ("A 41-44", "B 45-48")
    assert worst_regions(residues._replace(quality=np.full(100, np.nan))) == []


def test_the_default_scale_keeps_its_ends_apart_without_red_or_green_vision():
    # Vienot, Brettel and Mollon 1999: what protanopes and deuteranopes see, in linear RGB.
    views = [
        [[0.112, 0.888, 0], [0.112, 0.888, 0], [0.004, -0.004, 1]],
        [[0.293, 0.707, 0]] * 2 + [[-0.022, 0.022, 1]],
    ]
    for view in np.array(views):
        seen = (DEFAULT.rgb(np.array(DEFAULT.anchors)) ** 2.2 @ view.T).clip(0) ** (1 / 2.2)
        assert np.linalg.norm(seen[:, None] - seen, axis=2)[np.triu_indices(5, 1)].min() > 0.25
    bands = PALETTES["alphafold"].rgb(np.array([0.1, 0.49, 0.5, 0.69, 0.7, 0.89, 0.9, 1]))
    assert len(np.unique(bands, axis=0)) == len(np.unique(bands[::2], axis=0)) == 4

import csv
import gzip
import tarfile
import zipfile
from collections import Counter

import gemmi
import numpy as np
import pytest
from helpers import NATIVE, SHARED, atom_lines, joined, moved, needs_shared, part

import qacore
from qacore.structure import chemistry as chem
from qacore.structure.io import as_gemmi, parse, pdb_text
from qacore.structure.sources import find_models

WATER = "HETATM 9000  O   HOH A 900      10.000  10.000  10.000  1.00  0.00           O"
CALCIUM = "HETATM 9001 CA    CA A 901      12.000  10.000  10.000  1.00  0.00          CA"
NUCLEOTIDE = "ATOM   9002  P    DA N   1      14.000  10.000  10.000  1.00  0.00           P"


def read_lines(lines, ending="\n"):
    return qacore.read(parse(ending.join(lines).encode()))


def assert_same_atoms(a, b):
    np.testing.assert_array_equal(a.coords, b.coords)
    np.testing.assert_array_equal(a.atom_types, b.atom_types)
    assert a.sequences == b.sequences


def types_of(structure, residue):
    atoms = structure.residue == residue
    names = chem.SLOT_NAME[structure.kind[residue], structure.slot[atoms]]
    return dict(zip(names.tolist(), (structure.atom_types[atoms] + 1).tolist(), strict=True))


def test_table_1_has_the_right_number_of_atoms_of_each_type():
    side_chains = Counter((chem.SLOT_TYPE[:, chem.CB : chem.OXT] + 1).ravel().tolist())
    assert [side_chains[number] for number in range(1, 12)] == [2, 2, 3, 3, 1, 2, 3, 4, 5, 23, 39]


def test_histidine_is_typed_by_its_real_atom_names(native):
    index = native.name.tolist().index("HIS")
    ring = {"CG": 10, "ND1": 3, "CD2": 10, "CE1": 10, "NE2": 3}
    assert types_of(native, index) == {"N": 2, "CA": 11, "C": 9, "O": 6, "CB": 11, **ring}


def test_only_the_end_of_a_chain_has_a_carboxyl_oxygen(small):
    gapped = small.select(np.arange(len(small)) != 10)
    both = joined(gapped, moved(small, 0))
    carboxyl = [index for index in range(len(both)) if types_of(both, index)["O"] == 8]
    assert carboxyl == [len(gapped) - 1, len(both) - 1]


@pytest.mark.parametrize(
    "rewrite",
    [
        pytest.param(lambda line: line[:54], id="no element column"),
        pytest.param(lambda line: line[:72] + "1SG" + line[6:11], id="Modeller's last columns"),
        pytest.param(
            lambda line: line[:12] + line[12:16].strip().ljust(4) + line[16:66], id="left-justified names"
        ),
        pytest.param(lambda line: line[:54] + "  0.00" + line[60:], id="zero occupancy"),
        pytest.param(lambda line: line[:21] + " " + line[22:], id="blank chain"),
        pytest.param(lambda line: line.replace("HIS", "HSD").replace("CD1 ILE", "CD  ILE"), id="CHARMM"),
        pytest.param(lambda line: line.replace("CYS", "CYX").replace("HIS", "HIE"), id="AMBER"),
        pytest.param(lambda line: line.replace("HIS ", "HISE").replace("ASP ", "ASPP"), id="GROMACS"),
        pytest.param(lambda line: line.replace("HIS ", "HIS1").replace("ARG ", "ARGN"), id="GROMOS"),
        pytest.param(lambda line: line.replace("TYR", "TYM").replace("SER", "OLS"), id="unlisted names"),
        pytest.param(lambda line: line[:20] + "E" + line[21:], id="two-letter chain"),
        pytest.param(lambda line: line.replace("ASN A   1", "NASNA   1"), id="AMBER's terminal names"),
        pytest.param(lambda line: line + "\r", id="CRLF"),
        pytest.param(lambda line: f"{line}\n{line[:12]}1HB {line[16:76]} H", id="hydrogens"),
        pytest.param(
            lambda line: (
                "HETATM" + line[6:].replace(" SD  MET", "SE   MET").replace("MET", "MSE")
                if "MET" in line
                else line
            ),
            id="selenomethionine",
        ),
        pytest.param(
            lambda line: (
                f"{line[:16]}A{line[17:30]}{9.0:8.3f}{line[38:54]}  0.30\n{line[:16]}B{line[17:54]}  0.70"
            ),
            id="alternate locations",
        ),
    ],
)
def test_other_programs_spellings_give_the_same_atoms(native, rewrite):
    structure = read_lines(map(rewrite, atom_lines()))
    assert_same_atoms(structure, native)
    assert structure.left_out == ()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            ["PFRMAT TS", "TARGET T1", "AUTHOR 12-34", "METHOD Modèle", "MODEL  1 REFINED", "PARENT N/A"],
            ["TER", "END"],
        ),
        (["SSBOND nonsense", "CRYST1 ?", "ANISOU", "HELIX bad"], ["CONECT*****"]),
        (
            [],
            [
                "TER",
                "#BEGIN_POSE_ENERGIES_TABLE m.pdb",
                "label fa_atr",
                "ASN:NtermProteinFull_1 -3.1",
                "ENDING 1",
            ],
        ),
    ],
    ids=["CASP", "broken header", "Rosetta's score table"],
)
def test_text_around_the_atoms_is_passed_over(native, before, after):
    assert_same_atoms(read_lines([*before, *atom_lines(), *after]), native)


@pytest.mark.parametrize(
    ("opening", "closing"), [("", "END"), ("", "ENDMDL"), ("MODEL 1", "END"), ("MODEL 0", "")]
)
def test_models_are_parted_however_a_program_marks_them(native, opening, closing):
    data = "\n".join([opening, *atom_lines()[:80], closing, opening, *atom_lines(), closing]).encode()
    assert len(qacore.read(parse(data), 1).coords) == 80
    assert_same_atoms(qacore.read(parse(data), 2), native)


@pytest.mark.parametrize(
    "absent",
    ["auth_seq_id auth_asym_id", "label_alt_id type_symbol id", "occupancy pdbx_PDB_model_num label_asym_id"],
)
def test_mmcif_as_predictors_write_it(native, absent):
    structure = gemmi.read_structure(str(NATIVE))
    structure.setup_entities()
    structure.assign_label_seq_id(force=True)
    document = structure.make_mmcif_document(gemmi.MmcifOutputGroups(False, atoms=True, block_name=True))
    for name in absent.split():
        document[0].find_mmcif_category("_atom_site.").loop.remove_column(f"_atom_site.{name}")
    assert_same_atoms(qacore.read(parse(f"# terms of use\n{document.as_string()}".encode())), native)


@pytest.mark.parametrize("seed", range(10))
def test_any_order_of_atoms_in_any_mix_of_spellings_reads_alike(small, seed):
    rng, lines = (
        np.random.default_rng(seed),
        [x for x in pdb_text(small).splitlines() if x.startswith("ATOM")],
    )
    lines = sorted(lines, key=lambda line: (int(line[22:26]), rng.random()))
    spellings = [
        lambda line: line[:54],
        lambda line: "HETATM" + line[6:],
        lambda line: line[:6] + "*****" + line[11:],
        lambda line: line[:12] + line[12:16].strip().ljust(4) + line[16:66],
        lambda line: f"{line}\nREMARK between\n{line[:12]} HX {line[16:54]}",
    ]
    assert_same_atoms(read_lines(spellings[rng.integers(5)](line) for line in lines), small)


@pytest.mark.parametrize("seed", range(30))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(small, seed):
    rng = np.random.default_rng(seed)
    text = pdb_text(small) if seed % 2 else as_gemmi(small).make_mmcif_document().as_string()
    data = np.frombuffer(text.encode(), np.uint8)[: rng.integers(len(text) // 2, 2 * len(text))].copy()
    data[rng.integers(len(data), size=3)] = rng.integers(256, size=3)
    try:
        structure = qacore.read(parse(data.tobytes()))
    except qacore.InputError as error:
        assert "\n" not in str(error)
    else:
        assert np.isfinite(structure.coords).all() and (structure.atom_types >= 0).all()


def test_limits_are_refused_before_the_work(tmp_path, monkeypatch):
    monkeypatch.setattr("qacore.structure.build.MAX_ATOMS", 100)
    monkeypatch.setattr("gemmi.read_pdb_string", None)
    with pytest.raises(qacore.InputError, match="past the limit of 100"):
        qacore.read(NATIVE)
    monkeypatch.setattr("qacore.structure.sources.MAX_ARCHIVE_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "A.ZIP", "w") as zipped, tarfile.open(tmp_path / "A.TGZ", "w:gz") as tar:
        zipped.write(NATIVE, "../../m.PDB")
        tar.add(NATIVE, "../../m.PDB")
    for entry in find_models([tmp_path / "A.ZIP", tmp_path / "A.TGZ"]):
        with pytest.raises(qacore.InputError, match="archive unpacks past"):
            entry.read()


def test_old_mac_line_ends(native):
    assert_same_atoms(read_lines(atom_lines(), "\r"), native)


def test_mmcif_and_gzip_give_the_same_atoms(native, tmp_path):
    structure = gemmi.read_structure(str(NATIVE))
    structure.setup_entities()
    path = tmp_path / "mod\u00e8le 1.CIF.GZ"
    path.write_bytes(
        gzip.compress(b"# made by a test\n" + structure.make_mmcif_document().as_string().encode())
    )
    assert_same_atoms(qacore.read(path), native)
    assert_same_atoms(qacore.read(structure), native)


def test_written_pdb_reads_back(small):
    both = joined(small, moved(small, 1))
    again = read_lines([pdb_text(both)])
    assert_same_atoms(again, both)
    assert again.chain.tolist() == both.chain.tolist()


def test_unnamed_chains_are_told_apart(small):
    lines = [line[:21] + " " + line[22:] for line in pdb_text(joined(small, moved(small, 1))).splitlines()]
    assert read_lines(lines).sequences == small.sequences * 2


@pytest.mark.parametrize("name", " X")
def test_chains_of_one_name_need_no_ter(small, name):
    both = joined(small, moved(small, 1))
    lines = [line[:21] + name + line[22:] for line in pdb_text(both).splitlines() if line.startswith("ATOM")]
    assert_same_atoms(read_lines(lines), both)


@pytest.mark.parametrize("names", [("P", "P"), ("heavy_chain", "light_chain")])
def test_mmcif_takes_any_names_for_its_block_chains_and_ligands(small, names):
    both = joined(small, moved(small, 1))
    structure = as_gemmi(both)
    structure.setup_entities()
    for chain, name in zip(structure[0], names, strict=True):
        chain.name = name
    ligand = parse(CALCIUM.encode())[0][0][0]
    ligand.name, ligand[0].name = "MY_LIGAND", "CL100_123"
    structure[0][1].add_residue(ligand)
    text = structure.make_mmcif_document().as_string().split("\n", 1)[1]
    read = qacore.read(parse(f"data_mod\u00e8le 1\n_entry.id again\n{text}".encode()))
    assert_same_atoms(read, both)
    assert [read.chain[rows[0]] for rows in read.chains] == list(names)


def test_each_block_of_an_mmcif_file_is_a_state(native, small):
    texts = [as_gemmi(model).make_mmcif_document().as_string() for model in (small, native)]
    joined_files = parse("".join(["data_notes\n_a.b c\n", *texts]).encode())
    assert len(joined_files) == 2
    assert_same_atoms(qacore.read(joined_files, 1), small)
    assert_same_atoms(qacore.read(joined_files, 2), native)


def is_side_chain(line):
    return line[12:16].strip() not in ("N", "CA", "C", "O")


@pytest.mark.parametrize(
    ("early", "late"),
    [
        (lambda line: line, lambda line: f"{line[:12]} H  {line[16:54]}" * (line[12:16] == " N  ")),
        (lambda line: line * (not is_side_chain(line)), lambda line: line * is_side_chain(line)),
        (
            lambda line: f"{line[:16]}A{line[17:54]}  0.60",
            lambda line: f"{line[:16]}B{line[17:30]}{9.0:8.3f}{line[38:54]}  0.40",
        ),
    ],
    ids=["hydrogens", "side chains", "a second conformation"],
)
def test_atoms_at_the_end_of_a_file_join_their_residues(small, early, late):
    both = joined(small, moved(small, 1))
    lines = [line for line in pdb_text(both).splitlines() if line.startswith("ATOM")]
    structure = read_lines([*map(early, lines), *map(late, lines)])
    assert_same_atoms(structure, both)
    assert structure.left_out == ()


@pytest.mark.parametrize("place", ["   0.000" * 3, "9999.000" * 3])
@pytest.mark.parametrize("is_unbuilt", [is_side_chain, bool], ids=["side chains", "residues"])
def test_placeholder_coordinates_count_as_absent(place, is_unbuilt):
    unbuilt = {line for line in atom_lines() if 20 <= int(line[22:26]) < 25 and is_unbuilt(line)}
    structure = read_lines(line[:30] + place if line in unbuilt else line for line in atom_lines())
    assert_same_atoms(structure, read_lines(line for line in atom_lines() if line not in unbuilt))
    assert structure.left_out == (f"{len(unbuilt)} misplaced atoms",)


@pytest.mark.parametrize("name", ["GLY", "ALA", "UNK"])
def test_a_backbone_with_no_sequence_is_not_judged(name):
    structure = read_lines(line[:17] + name + line[20:] for line in atom_lines() if not is_side_chain(line))
    with pytest.raises(qacore.InputError, match="bare backbone"):
        qacore.score(structure)


def test_what_is_left_out_is_reported(native):
    structure = read_lines([*atom_lines(), "TER", WATER, CALCIUM, NUCLEOTIDE])
    assert_same_atoms(structure, native)
    assert structure.left_out == ("1 water", "1 nucleotide", "1 other group (CA)")


def test_states_count_from_one(native, tmp_path):
    first, second = (pdb_text(part(native, 0, size)).replace("END", "") for size in (10, 20))
    path = tmp_path / "two.pdb"
    path.write_text(f"MODEL        1\n{first}ENDMDL\nMODEL        2\n{second}ENDMDL\n")
    assert [len(qacore.read(path, state)) for state in (1, 2)] == [10, 20]
    with pytest.raises(qacore.InputError, match="no state 3"):
        qacore.read(path, 3)


def with_x(text):
    lines = atom_lines()
    lines[5] = lines[5][:30] + text.rjust(8) + lines[5][38:]
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("hello\n", "no atoms"),
        ("data_x\nloop_\n_a.b\n'open", "not a readable"),
        (f"{WATER}\n{CALCIUM}", "no protein"),
        (with_x("nan"), "non-finite.* line 6"),
        (with_x("********"), "unreadable coordinates"),
        (with_x(""), "unreadable coordinates"),
        (with_x("1.000").replace(" ", "\u00a0", 3), "unreadable coordinates"),
        (with_x("1e30"), "coordinates"),
        ("\n".join(atom_lines() * 2), "listed twice"),
        ("\n".join([*atom_lines(), "TER"] * 2), "listed twice"),
        ("\n".join(line[:30] + "   0.000" * 3 for line in atom_lines()), "no usable coordinates"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files_name_their_cause(tmp_path, text, cause):
    (tmp_path / "bad.pdb").write_text(text, "utf-8")
    with pytest.raises(qacore.InputError, match=cause) as raised:
        qacore.read(tmp_path / "bad.pdb")
    assert "\n" not in str(raised.value)


def test_non_finite_coordinates_are_refused_from_any_source():
    structure = gemmi.read_structure(str(NATIVE))
    structure[0][0][3][1].pos = gemmi.Position(0, float("inf"), 0)
    with pytest.raises(qacore.InputError, match="non-finite coordinates at atom CA"):
        qacore.read(structure)


def test_folders_and_archives_list_the_same_models(tmp_path):
    files = {
        "a.pdb": True,
        "deep/b.CIF": True,
        "T1024TS427_1": True,
        "README": False,
        "notes.txt": False,
        "._a.pdb": False,
    }
    (tmp_path / "models" / "deep").mkdir(parents=True)
    with (
        zipfile.ZipFile(tmp_path / "m.zip", "w") as zipped,
        tarfile.open(tmp_path / "m.tar.gz", "w:gz") as tarred,
    ):
        for name, is_model in files.items():
            (tmp_path / "models" / name).write_bytes(NATIVE.read_bytes() if is_model else b"text")
            zipped.write(tmp_path / "models" / name, name)
            tarred.add(tmp_path / "models" / name, name)
    for source in ("models", "m.zip", "m.tar.gz"):
        entries = list(find_models([tmp_path / source]))
        assert {entry.path for entry in entries} == {
            f"{tmp_path / source}/{name}" for name in files if files[name]
        }
        assert {entry.read() for entry in entries} == {NATIVE.read_bytes()}


@pytest.mark.parametrize(
    ("name", "cause"), [("broken.zip", "not a readable"), ("broken.tar.xz", "not a readable"), ("", "no PDB")]
)
def test_a_source_without_models_fails_to_read(tmp_path, name, cause):
    if name:
        (tmp_path / name).write_text("not an archive")
    (entry,) = find_models([tmp_path / name])
    with pytest.raises(qacore.InputError, match=cause):
        entry.read()


@needs_shared
def test_real_files_have_their_published_residue_counts():
    rows = [
        row
        for row in csv.DictReader((SHARED / "formats" / "index.csv").open())
        if row["standard_residues"] != "0"
    ]
    assert len(rows) > 10
    for row in rows:
        names = qacore.read(SHARED / "formats" / row["file"]).name.tolist()
        standard = sum(bool(chem.parent_name(name)) for name in names)
        assert standard == int(row["standard_residues"]), row["file"]

# KRAS with and without its last helix, as in de Jesus et al. 2018, Figure 9 and Table 7.
# Both are coloured by what the class rests on. `fetch` downloads 5XCO unless fetch_path holds 5xco.pdb.
import qa_pymol

fetch 5xco, whole, type=pdb
remove whole and not (chain A and polymer)
qa_classify whole
python
for part in ("87-104", "66-74", "152-166", "117-126", "144-151"):
    qa_pymol.qa_sensitivity("whole", remove=f"resi {part}", quiet=0)
python end

qa_sensitivity whole
create without_helix, whole and not resi 152-166
qa_classify without_helix
as cartoon
show sticks, resi 95+121+122+165 and not name N+C+O
set grid_slot, 1, whole
set grid_slot, 2, without_helix
set grid_mode, 1
set opaque_background, 1
orient whole
zoom whole, 3

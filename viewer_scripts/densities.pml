# The atom-type densities of one protein, a cell each in the printed order,
# as in Derevyanko et al. 2018, Figure 2. Run it from the top of the checkout.
import qa_pymol

load sample_data/1tii_A/native.pdb
as cartoon
color grey70
set cartoon_transparency, 0.6
set grid_slot, -2, native
python
for slot, surface in enumerate(qa_pymol.qa_density("native", quiet=0), 1):
    cmd.set("grid_slot", slot, surface)
python end
set grid_mode, 1
set opaque_background, 1
orient native
zoom native, 2

# Ranks sample decoys, and colours them by Grad-CAM, as Derevyanko et al. 2018 do for CASP models.
# Run it from the top of the checkout.
import qa_pymol

load sample_data/1tii_A/native.pdb
load sample_data/1tii_A/01_close.pdb, close
load sample_data/1tii_A/06_domain.pdb, domain
load sample_data/1tii_A/04_loops.pdb, loops
load sample_data/1tii_A/02_misaligned.pdb, misaligned
extra_fit name CA, native, quiet=1

qa_score all, reference=native
qa_gradcam all, poses=12

dss
as cartoon
set grid_mode, 1
set opaque_background, 1
set ambient, 0.4
set label_size, 18
set label_color, white
orient native
zoom native, 4
label resi 6 and name CA, model
set label_position, (-5, -25, 20)

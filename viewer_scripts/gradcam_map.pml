# A decoy with its Grad-CAM map as an isosurface, beside the native. Run it from the top of the checkout.
import qa_pymol

load sample_data/1tii_A/native.pdb
load sample_data/1tii_A/06_domain.pdb, decoy
align decoy, native
dss
as cartoon
qa_gradcam native, poses=30
qa_gradcam decoy, poses=30, map=surface
set grid_slot, 1, native
set grid_slot, 1, qa_poor_to_good
set grid_slot, 1, qa_cam_decoy
set grid_slot, 2, decoy
set grid_slot, 2, qa_gradcam_decoy
set grid_mode, 1
set opaque_background, 1
orient decoy
zoom decoy, 8

"""How the project's numba kernels are compiled."""

import numba

# Cached on disk, and free of the GIL so that threads can share out the work. NaN keeps its meaning.
kernel = numba.njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "arcp", "nsz"}
)

# For the few sums whose rounding must not depend on the compiler.
exact_kernel = numba.njit(cache=True, nogil=True, fastmath=False)

# For code that is copied into its caller, so that constant arguments are folded into it.
inlined = numba.njit(inline="always")

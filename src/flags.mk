# The library's compiler flags, for CMakeLists.txt and for the R package's make. Both read plain `name := words` lines.

# Kernels ask for each fused multiply-add, so that results do not depend on what a compiler contracts.
library_flags := -ffp-contract=off -fno-math-errno -fvisibility=hidden
avx2_flags := -mavx2 -mfma -mf16c
added_for_avx512 := -mavx512f -mavx512bw -mavx512dq -mavx512vl
# There GCC spills vectors with aligned moves to a stack that it aligns to 16 bytes only.
added_for_mingw_gcc := -Wa,-muse-unaligned-vector-move

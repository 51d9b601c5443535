# The folders that need no Eigen share one program.
manynets_test(core_simd_kernels SOURCES core_simd_kernels_test.cpp OPTIMIZE -O2 HEADERS_ONLY)

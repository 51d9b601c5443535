# The folders that need no Eigen share one program.
manynets_test(simd SOURCES simd.cpp)

manynets_test(common SOURCES common.cpp)

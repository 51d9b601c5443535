manynets_test(equations SOURCES equations_test.cpp)

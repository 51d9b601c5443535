manynets_test(equations SOURCES equations_test.cpp SLOW_TO_COMPILE)

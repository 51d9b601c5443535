manynets_test(promises SOURCES promises_test.cpp LIBRARIES Threads::Threads)

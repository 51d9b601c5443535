manynets_test(trainer SOURCES trainer_test.cpp SLOW_TO_COMPILE)

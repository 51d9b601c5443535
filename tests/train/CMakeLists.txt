manynets_test(trainer SOURCES trainer_test.cpp SLOW_TO_COMPILE)
manynets_test(call_sequences SOURCES call_sequences_test.cpp LIBRARIES manynets::io SLOW_TO_COMPILE)

manynets_test(trainer SOURCES trainer_test.cpp)
manynets_test(call_sequences SOURCES call_sequences_test.cpp LIBRARIES manynets::io)

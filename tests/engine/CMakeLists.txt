manynets_test(promises SOURCES promises_test.cpp LIBRARIES Threads::Threads OPTIMIZE -O2 HEADERS_ONLY)
if(TARGET manynets::io)
  manynets_test(regularizers SOURCES regularizers_test.cpp regularizers_in_float_test.cpp
    LIBRARIES manynets::io)
endif()

foreach(type double float)
  manynets_test(mathematics_in_${type} SOURCES mathematics_in_${type}_test.cpp
    LIBRARIES Threads::Threads)
endforeach()

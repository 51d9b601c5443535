manynets_program(demo SOURCES main.cpp LIBRARIES csv_reader)

if(MANYNETS_BUILD_TESTS)
  # Three series of 200 rows, in which a deal doubles sales.
  set(table "shop,week,sales,deal\n")
  foreach(row RANGE 599)
    math(EXPR shop "${row} % 3")
    math(EXPR week "${row} / 3")
    math(EXPR deal "${row} * ${row} % 7 % 2")
    math(EXPR sales "(${shop} + 1) * (${deal} + 1) * 10")
    string(APPEND table "${shop},${week},${sales},${deal}\n")
  endforeach()
  file(CONFIGURE OUTPUT sales.csv CONTENT "${table}")

  add_test(NAME demo_generated COMMAND demo --products 100)
  add_test(NAME demo_table COMMAND demo sales.csv --id shop --time week --target sales
    --features deal --train-until 149)
  set_tests_properties(demo_generated PROPERTIES PASS_REGULAR_EXPRESSION "2800 held-out rows")
  set_tests_properties(demo_table PROPERTIES PASS_REGULAR_EXPRESSION " 150 held-out rows")
  set_tests_properties(demo_generated demo_table PROPERTIES FAIL_REGULAR_EXPRESSION "no better|nan")
endif()

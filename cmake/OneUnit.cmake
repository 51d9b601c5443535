# manynets_one_unit(TARGET LEVEL): compiles its sources as one, which parses their headers once, and
# at this level of optimisation. Where little of a run's time is spent, -O1 halves the compile time.
function(manynets_one_unit target level)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:${level}>)
endfunction()

# For scripts that run PROGRAM as a user would, writing under OUT.

# run(FOLDER STATUS PATTERN ARGS...) checks the exit status and what is printed.
function(run folder status pattern)
  execute_process(COMMAND ${PROGRAM} --out ${OUT}/${folder} ${ARGN}
    RESULT_VARIABLE result OUTPUT_VARIABLE text ERROR_VARIABLE text)
  if(NOT result STREQUAL status OR NOT text MATCHES "${pattern}")
    message(FATAL_ERROR "${ARGN}: expected ${status} and \"${pattern}\", got ${result}:\n${text}")
  endif()
endfunction()

file(REMOVE_RECURSE ${OUT})

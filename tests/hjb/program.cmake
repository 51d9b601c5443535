include(${CMAKE_CURRENT_LIST_DIR}/../support/run_program.cmake)

run(one 0 "3 of 3 converged and 3 of 3 are concave" --models 3 --gamma 1:3 --threads 1)
run(two 0 "Upwind differences" --models 3 --gamma 1:3 --threads 2 --upwind 100)
run(seed 0 "3 of 3 converged" --models 3 --gamma 1:3 --seed 2)
run(one 1 "rho is -0.1, but .* rho > 0" --rho -0.1)
run(one/solution.csv 1 "cannot write")

foreach(folder one two seed)
  file(SHA256 ${OUT}/${folder}/solution.csv ${folder})
endforeach()
if(NOT one STREQUAL two OR one STREQUAL seed)
  message(FATAL_ERROR "the solution must depend on the seed, and not on threads or a failed run")
endif()

file(GLOB written RELATIVE ${OUT}/one ${OUT}/one/*)
if(NOT written STREQUAL "consumption.svg;report.html;solution.csv")
  message(FATAL_ERROR "unexpected files: ${written}")
endif()

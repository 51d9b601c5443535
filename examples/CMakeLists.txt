# As the README compiles its program. The kernels need no more, and it saves a fifth of the time.
add_compile_options($<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:CXX>>:-O2>)
manynets_add_folders()

// The optional compiled engine, which CMake knows as `manynets::compiled`.
//
// A header names its slowest function templates in a list, `LIST(X, T)`. Where MANYNETS_COMPILED is
// defined, `MANYNETS_PRECOMPILED(LIST)` tells the compiler to leave them to the linker, and a file
// of src/engine/ compiles them with `MANYNETS_COMPILE(LIST)`. They must not be `inline`.
#pragma once

#define MANYNETS_INSTANCE(...) template decltype(__VA_ARGS__) __VA_ARGS__;
#define MANYNETS_COMPILE(list) list(MANYNETS_INSTANCE, float) list(MANYNETS_INSTANCE, double)

#if defined(MANYNETS_COMPILED)
#define MANYNETS_ELSEWHERE(...) extern MANYNETS_INSTANCE(__VA_ARGS__)
#else
#define MANYNETS_ELSEWHERE(...)
#endif
#define MANYNETS_PRECOMPILED(list) list(MANYNETS_ELSEWHERE, float) list(MANYNETS_ELSEWHERE, double)

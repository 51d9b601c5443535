// Keeps the header paths of earlier releases working. Each of them is one line that leads here.
#pragma once

#include <manynets/core/random.hpp>     // was simd/random.hpp
#include <manynets/engine/options.hpp>  // was train/options.hpp
#include <manynets/engine/report.hpp>   // was train/report.hpp

// Those above never needed Eigen.
#if __has_include(<Eigen/Core>)
#include <manynets/equations/equations.hpp>  // was train/equations.hpp
#include <manynets/equations/points.hpp>     // was data/points.hpp
#include <manynets/equations/polish.hpp>     // was train/polish.hpp
#endif

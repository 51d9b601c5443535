// Work that does not fit in memory: streamed fleets, their stores, and long series.
#pragma once

#include <manynets/io.hpp>
#include <manynets/scale/long_series.hpp>
#include <manynets/scale/store.hpp>
#include <manynets/scale/stream.hpp>

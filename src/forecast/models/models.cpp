// One translation unit for the statistics, which compiles far sooner than one for each file.
// NOLINTBEGIN(bugprone-suspicious-include)
#include "forecast/models/batch.cpp"
#include "forecast/models/consensus.cpp"
#include "forecast/models/defaults.cpp"
#include "forecast/models/forecaster.cpp"
#include "forecast/models/identity.cpp"
#include "forecast/models/pool.cpp"
#include "forecast/models/seasons.cpp"
#include "forecast/models/series.cpp"
#include "forecast/models/smoothing.cpp"
#include "forecast/models/training.cpp"
// NOLINTEND(bugprone-suspicious-include)

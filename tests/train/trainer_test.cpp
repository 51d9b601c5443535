// Data, fleets and the control of training. These tests share their nets, and so their time to
// compile.
#include "data/dataset_tests.hpp"
#include "data/split_tests.hpp"
#include "engine/patience_tests.hpp"
#include "engine/stopping_tests.hpp"
#include "fleet/fleet_tests.hpp"
#include "fleet/predict_tests.hpp"
#include "fleet/row_tests.hpp"
#include "supervised/standardizing_tests.hpp"
#include "supervised/validation_tests.hpp"
#include "train/lifetime_tests.hpp"
#include "train/own_loop_tests.hpp"
#include "train/trainer_tests.hpp"

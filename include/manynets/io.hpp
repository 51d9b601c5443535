// The core, and its files: fleets, checkpoints and models for PyTorch. Needs nlohmann/json.
#pragma once

#include <manynets/io/checkpoint.hpp>
#include <manynets/io/fleet_file.hpp>
#include <manynets/io/pytorch.hpp>
#include <manynets/manynets.hpp>

// Nets, losses and optimizers that are chosen at run time.
#pragma once

#include <manynets/manynets.hpp>
#include <manynets/runtime/loss.hpp>
#include <manynets/runtime/net.hpp>
#include <manynets/runtime/optimizer.hpp>

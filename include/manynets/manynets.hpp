// Everything that needs only Eigen and OpenMP. Files are in <manynets/io.hpp>.
#pragma once

#include <manynets/data/source.hpp>
#include <manynets/equations/diffusion.hpp>
#include <manynets/equations/polish.hpp>
#include <manynets/equations/samplers.hpp>
#include <manynets/fleet/classes.hpp>
#include <manynets/fleet/ensemble.hpp>
#include <manynets/fleet/first_layers.hpp>
#include <manynets/fleet/fleet.hpp>
#include <manynets/loss/classification.hpp>
#include <manynets/loss/counts.hpp>
#include <manynets/loss/regression.hpp>
#include <manynets/nn/dense.hpp>
#include <manynets/nn/embedding.hpp>
#include <manynets/nn/gru.hpp>
#include <manynets/nn/layer_norm.hpp>
#include <manynets/nn/lstm.hpp>
#include <manynets/nn/nets.hpp>
#include <manynets/nn/periodic.hpp>
#include <manynets/nn/residual.hpp>
#include <manynets/nn/rnn.hpp>
#include <manynets/nn/sequential.hpp>
#include <manynets/optim/adam.hpp>
#include <manynets/optim/sgd.hpp>
#include <manynets/train/take_models.hpp>
#include <manynets/train/trainer.hpp>

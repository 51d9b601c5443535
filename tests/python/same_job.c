/* Trains through manynets.h alone, with no option at its default. test_bits.py does the same in
 * Python. Usage: same_job CASE CHECKPOINT */
#include <manynets.h>
#include <stdio.h>
#include <stdlib.h>

enum { MODELS = 5, ROWS = 40 };

static void check(mn_status status) {
  if (status == MN_OK) return;
  fprintf(stderr, "%s\n", mn_last_error());
  exit(1);
}

static mn_dataset make_data(int64_t type) {
  static const double lengths[] = {7, 13, 4, 6, 10};
  double inputs[ROWS * 3], targets[ROWS], weights[ROWS];
  mn_dataset data = 0;
  check(mn_dataset_create(type, &data));
  for (int k = 0; k < MODELS; ++k) {
    mn_table table = MN_TABLE_INIT;
    for (int i = 0; i < ROWS * 3; ++i) inputs[i] = (i * 7 + k * 3) % 17 / 8.0;
    for (int i = 0; i < ROWS; ++i) targets[i] = (i * 5 + k) % 11 / 4.0;
    for (int i = 0; i < ROWS; ++i) weights[i] = 1 + i % 3;
    table.inputs = (mn_matrix){inputs, MN_DOUBLE, ROWS, 3, 3, 1};
    table.targets = (mn_matrix){targets, MN_DOUBLE, ROWS, 1, 1, 1};
    table.weights = (mn_numbers){0, weights, ROWS};
    if (type == MN_DOUBLE) table.lengths = (mn_numbers){0, lengths, 5};
    check(mn_dataset_add(data, &table));
  }
  return data;
}

int main(int count, char** arguments) {
  static const double rates[] = {0.01, 0.02, 0.03, 0.04, 0.05}, frozen[] = {1};
  static const double tolerances[] = {0, 9, 0, 0, 0};
  static const mn_setting adamw[] = {{"learning_rate", {0, rates, MODELS}},
                                     {"beta1", {0.8, 0, 0}},
                                     {"beta2", {0.95, 0, 0}},
                                     {"epsilon", {1e-5, 0, 0}},
                                     {"weight_decay", {0.1, 0, 0}},
                                     {"warmup", {2, 0, 0}},
                                     {"cosine", {6, 0, 0}},
                                     {"cosine_floor", {0.2, 0, 0}},
                                     {"unit", {MN_EPOCHS, 0, 0}},
                                     {"clip_norm", {0.5, 0, 0}},
                                     {"dropout", {0.25, 0, 0}},
                                     {"l1", {1e-3, 0, 0}},
                                     {"group_lasso", {2e-3, 0, 0}},
                                     {"frozen", {0, frozen, 1}}};
  static const mn_setting sgd[] = {
      {"learning_rate", {0.05, 0, 0}},    {"momentum", {0.5, 0, 0}},
      {"step_every", {3, 0, 0}},          {"step_factor", {0.9, 0, 0}},
      {"plateau_factor", {0.5, 0, 0}},    {"plateau_patience", {0, 0, 0}},
      {"plateau_threshold", {0.5, 0, 0}}, {"plateau_floor", {0.3, 0, 0}}};
  const mn_numbers tolerance = {0, tolerances, MODELS};
  const char* net = "3, gru 4, dense 1";
  mn_fleet_options made = MN_FLEET_OPTIONS_INIT;
  mn_trainer_options recipe = MN_TRAINER_OPTIONS_INIT;
  mn_fit_options fit = MN_FIT_OPTIONS_INIT;
  mn_view view = MN_VIEW_INIT;
  mn_handle fleet = 0, trainer = 0, report = 0;
  if (count != 3) return 2;

  made.seed = 3;
  made.first_id = 10;
  fit.epochs = 5;
  fit.batch_size = 4;
  switch (arguments[1][0]) {
    case 'r':
      net = "3, dense 6 relu, residual (layernorm, dense 6 softplus), dense 1";
      recipe = (mn_trainer_options){sizeof(recipe), "Huber 0.3", "AdamW", adamw, 14, 0, 0};
      fit.layout = MN_SAMPLES;
      fit.standardize = MN_INPUTS_AND_TARGETS;
      fit.split = MN_SPLIT_FOLDS;
      fit.split_amount = 3;
      fit.patience = 1;
      fit.tolerance = &tolerance;
      break;
    case 's':
      net = "3, rnn 4, dense 2";
      recipe = (mn_trainer_options){sizeof(recipe), "Quantile 0.1 0.7", "Sgd", sgd, 8, 0, 0};
      view.kind = MN_SERIES;
      view.truncation = 3;
      fit.layout = MN_MODELS;
      fit.standardize = MN_INPUTS;
      fit.split = MN_SPLIT_LAST;
      fit.split_amount = 0.25;
      break;
    case 'w':
      net = "3, lstm 4, dense 2";
      recipe.loss = "GaussianLikelihood";
      view = (mn_view){sizeof(view), MN_WINDOWS, 1, 5, 2, MN_EVERY};
      fit.shuffle = 0;
      fit.epoch_limit = 3;
      fit.split = MN_SPLIT_LAST_SAMPLES;
      fit.split_amount = 3;
      break;
    case 'a':
      net = "3, dense 4 sigmoid, dense 1";
      fit.threads = fit.threads_per_model = 2;
      fit.sharing = MN_AVERAGED_WEIGHTS;
      fit.average_every = 2;
      break;
    default:
      made.type = MN_DOUBLE;
      recipe.loss = "Mae";
      view.kind = MN_SEQUENCES;
      view.targets = MN_EVERY;
      fit.split = MN_SPLIT_BOOTSTRAP;
  }
  check(mn_fleet_create(net, MODELS, &made, &fleet));
  check(mn_trainer_create(fleet, &recipe, &trainer));
  check(mn_trainer_fit(trainer, make_data(made.type), &view, &fit, 0, &report));
  check(mn_trainer_save(trainer, arguments[2]));
  return 0;
}

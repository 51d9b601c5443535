/* The C interface, from C. `test_c FOLDER` works in that folder, which must not exist.
 * tests/runtime compares its bits with those of static nets. */
#include <manynets.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int failures = 0;

static void check(int holds, int line, const char* what) {
  if (holds) return;
  ++failures;
  printf("line %d: %s\n  the last error: %s\n", line, what, mn_last_error());
}

#define CHECK(holds) check((holds) != 0, __LINE__, #holds)
#define OK(call) CHECK((call) == MN_OK)
#define FAILS(status, words, call) CHECK((call) == (status) && strstr(mn_last_error(), words))
#define REFUSED(words, call) FAILS(MN_USAGE_ERROR, words, call)

enum { ROWS = 24, MODELS = 5, FOREVER = 1000000000 };
static const char* const mlp = "2, dense 4 tanh, dense 1";
static float x[ROWS][2], y[ROWS];
static const char* folder;

static const char* path_of(const char* name) {
  static char path[2048];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  return path;
}

static mn_table table(void) {
  mn_table made = MN_TABLE_INIT;
  made.inputs = (mn_matrix){x, MN_FLOAT, ROWS, 2, 2, 1};
  made.targets = (mn_matrix){y, MN_FLOAT, ROWS, 1, 1, 1};
  return made;
}

static mn_dataset dataset(mn_table one) {
  mn_dataset data = 0;
  OK(mn_dataset_create(MN_FLOAT, &data));
  OK(mn_dataset_add(data, &one));
  OK(mn_dataset_repeat(data, 0, MODELS - 1));
  return data;
}

static mn_fleet fleet_of(const char* net) {
  mn_fleet fleet = 0;
  OK(mn_fleet_create(net, MODELS, NULL, &fleet));
  return fleet;
}

static mn_trainer trainer_of(mn_fleet fleet) {
  mn_trainer trainer = 0;
  OK(mn_trainer_create(fleet, NULL, &trainer));
  return trainer;
}

static mn_fleet_info fleet_info(mn_fleet fleet) {
  mn_fleet_info info = MN_FLEET_INFO_INIT;
  OK(mn_fleet_describe(fleet, &info));
  return info;
}

static mn_report_info report_info(mn_report report) {
  mn_report_info info = MN_REPORT_INFO_INIT;
  OK(mn_report_describe(report, &info));
  return info;
}

static int same_weights(mn_fleet a, mn_fleet b) {
  const mn_matrix p = fleet_info(a).parameters, q = fleet_info(b).parameters;
  return p.data && q.data && p.rows == q.rows && p.columns == q.columns &&
         memcmp(p.data, q.data, (size_t)(p.rows * p.columns * p.type)) == 0;
}

static mn_report_info fit(mn_trainer trainer, mn_dataset data, int64_t epochs,
                          const mn_callbacks* callbacks) {
  mn_fit_options options = MN_FIT_OPTIONS_INIT;
  mn_report report = 0;
  options.epochs = epochs;
  OK(mn_trainer_fit(trainer, data, NULL, &options, callbacks, &report));
  return report_info(report);
}

static void wrong_handles_and_pointers(void) {
  const mn_fleet fleet = fleet_of(mlp);
  const mn_dataset data = dataset(table());
  const mn_trainer trainer = trainer_of(fleet);
  const mn_matrix cell = {y, MN_FLOAT, 1, 1, 1, 1};
  mn_handle out = 7;
  mn_matrix pointed;
  mn_fleet_info info = MN_FLEET_INFO_INIT;
  mn_table bad = table();

  REFUSED("never made", mn_fleet_describe(0, &info));
  REFUSED("never made", mn_trainer_fit(3, data, NULL, NULL, NULL, &out));
  CHECK(out == 0);
  REFUSED("another kind", mn_trainer_fit(trainer, fleet, NULL, NULL, NULL, &out));
  REFUSED("another kind", mn_store_load(data, NULL, 0, &out));
  REFUSED("null", mn_fleet_create(NULL, 1, NULL, &out));
  REFUSED("null", mn_fleet_create(mlp, 1, NULL, NULL));
  REFUSED("null", mn_fleet_describe(fleet, NULL));
  REFUSED("null", mn_fleet_select(fleet, NULL, 2, &out));
  REFUSED("null", mn_fleet_save(fleet, NULL));
  REFUSED("null", mn_fleet_mask_inputs(fleet, NULL));
  REFUSED("null", mn_dataset_add(data, NULL));
  REFUSED("null", mn_dataset_size(data, NULL));
  REFUSED("null", mn_model_predict(fleet, 0, NULL, NULL, &cell));
  REFUSED("null", mn_trainer_set(trainer, NULL, 1));
  REFUSED("null", mn_trainer_evaluate(trainer, data, NULL, 1, NULL));
  REFUSED("null", mn_class_labels(NULL, &cell, &cell));
  REFUSED("at least 0", mn_fleet_create(mlp, -1, NULL, &out));
  REFUSED("at least 0", mn_fleet_select(fleet, NULL, -1, &out));
  REFUSED("at most 2", mn_fleet_models(fleet, 3, 3, NULL, NULL, NULL));
  REFUSED("position is 5", mn_model_fold(fleet, MODELS, &cell));
  REFUSED("must be 5 by 1", mn_trainer_evaluate(trainer, data, NULL, 1, &cell));
  REFUSED("the net takes 2", mn_model_predict(fleet, 0, &cell, NULL, &cell));
  REFUSED("at most 1", mn_trainer_moments(trainer, 2, &pointed));
  REFUSED("backward", mn_trainer_update(trainer, 1));
  REFUSED("dense rnn gru", mn_fleet_create("2, conv 3", 1, NULL, &out));
  REFUSED("MN_FLOAT or MN_DOUBLE", mn_dataset_create(2, &out));
  REFUSED("the other net", mn_fleet_append(fleet, fleet_of("2, gru 4, dense 1"), &out));
  FAILS(MN_FILE_ERROR, "absent", mn_fleet_load(path_of("absent"), NULL, &out));
  FAILS(MN_FILE_ERROR, "absent", mn_store_open(path_of("absent"), &out));

  bad.inputs.data = NULL;
  REFUSED("data of inputs is null", mn_dataset_add(data, &bad));
  bad.inputs.data = (char*)x + 1;
  REFUSED("misaligned", mn_dataset_add(data, &bad));
  bad = table(), bad.inputs.row_stride = INT64_MIN;
  REFUSED("fit in memory: at most 281474976710656", mn_dataset_add(data, &bad));
  bad = table(), bad.targets.rows = -1;
  REFUSED("shape of targets", mn_dataset_add(data, &bad));
  bad = table(), bad.weights.count = ROWS;
  REFUSED("weights is null", mn_dataset_add(data, &bad));
  bad = table(), bad.weights.list = &(double){1};
  REFUSED("must not be empty", mn_dataset_add(data, &bad));
  OK(mn_dataset_create(MN_DOUBLE, &out));
  bad = table(), bad.borrow = 1;
  REFUSED("must be the dataset's", mn_dataset_add(out, &bad));
  REFUSED("must hold floats", mn_fleet_predict(fleet, out, NULL, NULL, &out));

  OK(mn_free(fleet)); /* its trainer goes on */
  REFUSED("freed", mn_free(fleet));
  OK(mn_free(0));
  CHECK(fit(trainer, data, 1, NULL).outcomes[0].status == MN_FINISHED);
}

static void structs_that_grow(void) {
  const mn_fleet fleet = fleet_of(mlp);
  mn_fit_options options = MN_FIT_OPTIONS_INIT;
  mn_fleet_info info = MN_FLEET_INFO_INIT;
  mn_report report = 0;
  options.size = 16; /* as from a header that ended after `epochs` */
  options.epochs = 3;
  options.batch_size = -1;
  OK(mn_trainer_fit(trainer_of(fleet), dataset(table()), NULL, &options, NULL, &report));
  CHECK(report_info(report).outcomes[1].steps == 3);
  options.size = sizeof options, options.batch_size = 1;
  options.split = MN_SPLIT_FOLDS, options.split_amount = 1e15;
  REFUSED("at most 281474976710656",
          mn_trainer_fit(trainer_of(fleet), dataset(table()), NULL, &options, NULL, &report));
  options.size = sizeof options + 8;
  REFUSED("no newer",
          mn_trainer_fit(trainer_of(fleet), dataset(table()), NULL, &options, NULL, &report));
  info.size = 24;
  OK(mn_fleet_describe(fleet, &info));
  CHECK(info.inputs == 2 && info.outputs == 0 && info.size == 24);
  CHECK(mn_interface_version() == MN_INTERFACE_VERSION);
}

static void any_order_in_memory(void) {
  float by_column[2][ROWS];
  double backwards[ROWS][2];
  const mn_fleet expected = fleet_of(mlp);
  mn_table tables[3];
  for (int i = 0; i < 2 * ROWS; ++i) {
    backwards[ROWS - 1 - i / 2][i % 2] = by_column[i % 2][i / 2] = x[i / 2][i % 2];
  }
  tables[0] = tables[1] = tables[2] = table();
  tables[0].borrow = tables[1].borrow = 1;
  tables[1].inputs = (mn_matrix){by_column, MN_FLOAT, ROWS, 2, 1, ROWS};
  tables[2].inputs = (mn_matrix){backwards[ROWS - 1], MN_DOUBLE, ROWS, 2, -2, 1};
  fit(trainer_of(expected), dataset(table()), 3, NULL);
  for (int i = 0; i < 3; ++i) {
    const mn_fleet fleet = fleet_of(mlp);
    CHECK(!same_weights(fleet, expected));
    fit(trainer_of(fleet), dataset(tables[i]), 3, NULL);
    CHECK(same_weights(fleet, expected));
  }
}

static void settings_and_classes(void) {
  const double rates[MODELS] = {0, 0.1, 0.1, 0.1, 0.1}, layer = 3;
  const mn_setting settings[] = {{"learning_rate", {0, rates, MODELS}},
                                 {"dropout", {2, NULL, 0}},
                                 {"momentum", {0.5, NULL, 0}},
                                 {"frozen", {0, &layer, 1}}};
  const mn_fleet from[2] = {fleet_of("2, dense 3"), fleet_of("2, dense 3")};
  float classes[ROWS];
  mn_table labelled = table();
  mn_trainer_options options = MN_TRAINER_OPTIONS_INIT;
  mn_trainer trainer = 0;
  labelled.targets.data = classes;
  options.loss = "SoftmaxCrossEntropy";
  for (int first = 0; first < 2; ++first) {
    for (int i = 0; i < ROWS; ++i) classes[i] = (float)(first + i % 3);
    options.count_from = first;
    OK(mn_trainer_create(from[first], &options, &trainer));
    REFUSED("dropout is 2", mn_trainer_set(trainer, settings, 2));
    REFUSED("beta1", mn_trainer_set(trainer, settings + 2, 1));
    CHECK(fit(trainer, dataset(labelled), 2, NULL).outcomes[0].status == MN_FINISHED);
  }
  CHECK(same_weights(from[0], from[1]));
  CHECK(memcmp(fleet_info(from[0]).parameters.data, /* the refused rate of 0 was not kept */
               fleet_info(fleet_of("2, dense 3")).parameters.data, 4) != 0);
  REFUSED("is 3, but must be a whole number from 1 to 1", mn_trainer_set(trainer, settings + 3, 1));
  classes[0] = 0;
  CHECK(strcmp(fit(trainer, dataset(labelled), 1, NULL).outcomes[0].reason,
               "row 1 has 0 in target column 1, but a class must be a whole number from 1 to 3") ==
        0);
}

typedef struct {
  mn_fleet fleet;
  mn_trainer trainer;
  mn_dataset data;
  int calls, stop_at, taken;
} Context;

static int in_poll(void* context, double done, int64_t samples) {
  Context* c = context;
  mn_handle out;
  CHECK(done >= 0 && done < 1 && samples >= 0);
  FAILS(MN_BUSY, "only on_epoch", mn_fleet_predict(c->fleet, c->data, NULL, NULL, &out));
  FAILS(MN_BUSY, "reading", mn_dataset_repeat(c->data, 0, 1));
  return ++c->calls >= 2 && samples > 0 ? MN_STOP : MN_CONTINUE;
}

static int in_epoch(void* context, int64_t position, const mn_outcome* outcome) {
  Context* c = context;
  mn_handle out = 0;
  CHECK(outcome->id == (uint64_t)position && outcome->status == MN_RUNNING);
  OK(mn_fleet_predict(c->fleet, c->data, NULL, NULL, &out));
  OK(mn_free(out));
  FAILS(MN_BUSY, "busy", mn_trainer_fit(c->trainer, c->data, NULL, NULL, NULL, &out));
  if (++c->calls < c->stop_at) return MN_CONTINUE;
  OK(mn_trainer_save(c->trainer, path_of("checkpoint")));
  OK(mn_free(c->data)); /* which lives on while it is in use */
  return MN_STOP;
}

static void progress_and_stopping(void) {
  Context c = {fleet_of(mlp), 0, dataset(table()), 0, 7, 0};
  mn_callbacks callbacks = MN_CALLBACKS_INIT;
  mn_fit_options rest = MN_FIT_OPTIONS_INIT;
  const mn_fleet whole = fleet_of(mlp);
  mn_report report = 0;
  c.trainer = trainer_of(c.fleet);
  callbacks.context = &c;
  callbacks.poll = in_poll;
  CHECK(fit(c.trainer, c.data, FOREVER, &callbacks).outcomes[4].status == MN_INTERRUPTED);

  c.trainer = trainer_of(c.fleet = fleet_of(mlp));
  c.calls = 0;
  callbacks.poll = NULL;
  callbacks.on_epoch = in_epoch;
  CHECK(fit(c.trainer, c.data, 20, &callbacks).interrupted && c.calls == 7);
  c.trainer = trainer_of(c.fleet = fleet_of(mlp));
  OK(mn_trainer_load(c.trainer, path_of("checkpoint")));
  rest.epochs = rest.epoch_limit = 20;
  OK(mn_trainer_fit(c.trainer, dataset(table()), NULL, &rest, NULL, &report));
  fit(trainer_of(whole), dataset(table()), 20, NULL);
  CHECK(same_weights(c.fleet, whole));
}

static int load(void* context, uint64_t id, mn_dataset into, const char** message) {
  Context* c = context;
  const mn_table one = table();
  if (++c->calls == c->stop_at) return MN_STOP;
  if (id == MODELS) return *message = "no such product", MN_FAIL;
  if (id == MODELS + 1) return MN_CONTINUE;
  OK(mn_dataset_add(into, &one));
  REFUSED("must be 1", mn_dataset_add(into, &one));
  return MN_CONTINUE;
}

static int take(void* context, uint64_t id, const mn_matrix* predictions) {
  Context* c = context;
  float expected[ROWS];
  const mn_matrix inputs = table().inputs, into = {expected, MN_FLOAT, ROWS, 1, 1, 1};
  OK(mn_model_predict(c->fleet, (int64_t)id, &inputs, NULL, &into));
  CHECK(predictions->rows == ROWS);
  for (int i = 0; i < ROWS; ++i) CHECK(expected[i] == ((float*)predictions->data)[i]);
  return ++c->taken < 4 ? MN_CONTINUE : c->taken == 4 ? MN_STOP : MN_FAIL;
}

static void streams(void) {
  const uint64_t ids[MODELS] = {0, 1, 2, 3, 4};
  Context c = {fleet_of(mlp), 0, 0, 0, 0, 0};
  mn_stream_options options = MN_STREAM_OPTIONS_INIT;
  mn_fit_options how = MN_FIT_OPTIONS_INIT;
  mn_callbacks callbacks = MN_CALLBACKS_INIT;
  mn_store_info stored = MN_STORE_INFO_INIT;
  mn_handle stream = 0, report = 0, store = 0, loaded = 0;
  options.chunk_size = 2;
  how.layout = MN_MODELS;
  callbacks.context = &c;
  callbacks.take = take;
  OK(mn_stream_create(mlp, MODELS + 2, &options, &stream));
  REFUSED("load is null", mn_stream_fit(stream, path_of("store"), NULL, &how, &callbacks, &report));
  callbacks.load = load;
  /* Wherever the loader stops the run, no model is stored as failed for it. */
  for (c.stop_at = 1; c.stop_at < 30; ++c.stop_at) {
    c.calls = 0;
    OK(mn_stream_fit(stream, path_of("store"), NULL, &how, &callbacks, &report));
    CHECK(c.calls <= c.stop_at);
    if (!report_info(report).interrupted) break;
  }
  CHECK(c.stop_at > 1 && c.stop_at < 30);
  c.stop_at = 0;
  OK(mn_stream_retrain(stream, path_of("store"), (uint64_t[]){5, 6}, 2, NULL, &how, &callbacks,
                       &report));
  CHECK(report_info(report).count == 2 && report_info(report).failed == 2 &&
        strcmp(report_info(report).outcomes[0].reason, "no such product") == 0 &&
        strstr(report_info(report).outcomes[1].reason, "no table"));

  OK(mn_trainer_fit(trainer_of(c.fleet), dataset(table()), NULL, &how, NULL, &report));
  OK(mn_store_open(path_of("store"), &store));
  OK(mn_store_describe(store, &stored));
  CHECK(stored.written == MODELS + 2 && stored.type == MN_FLOAT && strcmp(stored.net, mlp) == 0);
  OK(mn_store_load(store, ids, MODELS, &loaded));
  CHECK(same_weights(loaded, c.fleet));
  OK(mn_store_outcomes(store, NULL, &report));
  CHECK(report_info(report).count == MODELS + 2 &&
        report_info(report).outcomes[MODELS].status == MN_LOAD_FAILED);
  OK(mn_store_predict(store, NULL, NULL, &callbacks));
  CHECK(c.taken == 4);
  FAILS(MN_OTHER_ERROR, "callback failed", mn_store_predict(store, NULL, NULL, &callbacks));
  c.stop_at = c.calls + 1;
  FAILS(MN_OTHER_ERROR, "stopped",
        mn_stream_needs(stream, NULL, &how, &callbacks,
                        &(mn_stream_needs_info)MN_STREAM_NEEDS_INFO_INIT));

  for (int first = 0; first < 2; ++first) { /* a store does not mix two ways to count classes */
    mn_trainer_options method = MN_TRAINER_OPTIONS_INIT;
    method.loss = "SoftmaxCrossEntropy", method.count_from = first;
    options.trainer = &method;
    OK(mn_stream_create("2, dense 3", 1, &options, &stream));
    CHECK((mn_stream_fit(stream, path_of("classes"), NULL, &how, &callbacks, &report) == MN_OK) ==
          (first == 0));
  }
  CHECK(strstr(mn_last_error(), "first_class"));
}

/* Every layer, view and type runs, so an emulated CPU meets all of a module's code. */
static void files_of_every_kind(void) {
  const char* net = "2, dense 3 silu, residual (layernorm, rnn 3), gru 3, lstm 2, dense 1 softplus";
  const char* const released[] = {MANYNETS_TESTS_DIR "/io/version_1/fleet.safetensors",
                                  MANYNETS_TESTS_DIR "/io/version_1/checkpoint.safetensors",
                                  MANYNETS_TESTS_DIR "/io/version_2/masked.safetensors"};
  mn_handle fleet = 0, data = 0, report = 0, again = 0;
  for (int round = 0; round < 12; ++round) {
    mn_fleet_options options = MN_FLEET_OPTIONS_INIT;
    mn_fit_options how = MN_FIT_OPTIONS_INIT;
    mn_view view = MN_VIEW_INIT;
    const mn_table one = table();
    options.type = round < 6 ? MN_FLOAT : MN_DOUBLE;
    how.layout = MN_MODELS + round % 2;
    how.standardize = MN_INPUTS;
    view.kind = MN_SERIES + round % 3;
    view.length = 4;
    OK(mn_fleet_create(net, 1, &options, &fleet));
    OK(mn_dataset_create(options.type, &data));
    OK(mn_dataset_add(data, &one));
    OK(mn_trainer_fit(trainer_of(fleet), data, &view, &how, NULL, &report));
    CHECK(report_info(report).outcomes[0].status == MN_FINISHED);
    OK(mn_fleet_predict(fleet, data, &view, NULL, &again));
    OK(mn_fleet_save(fleet, path_of("fl\xC3\xB6tte")));
    OK(mn_fleet_load(path_of("fl\xC3\xB6tte"), NULL, &again));
    CHECK(same_weights(fleet, again));
    OK(mn_model_export(fleet, 0, path_of("model")));
    OK(mn_model_import(path_of("model"), NULL, NULL, &again));
    CHECK(fleet_info(again).parameters.type == options.type);
    CHECK(strcmp(fleet_info(again).net, fleet_info(fleet).net) == 0);
  }
  for (int i = 0; i < 3; ++i) OK(mn_fleet_load(released[i], NULL, &fleet));
  OK(mn_store_open(MANYNETS_TESTS_DIR "/io/version_1/store", &again));
}

static void options_by_name(void) {
  const mn_fleet named = fleet_of(mlp), plain = fleet_of(mlp);
  const mn_trainer trainer = trainer_of(named);
  const mn_dataset data = dataset(table());
  mn_fit_options how = MN_FIT_OPTIONS_INIT;
  const double folds[] = {MN_SPLIT_FOLDS, 3};
  const mn_setting wrong[] = {{"epoch", {1, NULL, 0}},   {"epochs", {1.5, NULL, 0}},
                              {"epochs", {0, folds, 2}}, {"layout", {3, NULL, 0}},
                              {"shuffle", {2, NULL, 0}}, {"split", {0, folds, 1}}};
  const char* const reasons[] = {"only: epochs", "whole number", "one number",
                                 "at most 2",    "at most 1",    "must be 2"};
  const mn_setting delta = {"delta", {-1, NULL, 0}};
  mn_trainer_options method = MN_TRAINER_OPTIONS_INIT;
  mn_setting defaults[64];
  mn_report report = 0;
  const mn_option* row = NULL;
  int count = 0, settings = 0;
  for (int i = 0; (row = mn_option_at(i)) != NULL; ++i) {
    const mn_setting setting = {row->name, row->preset};
    CHECK(row->help[0] != 0 && row->least <= row->most);
    if (strcmp(row->group, "fit") == 0 && count < 64) defaults[count++] = setting;
    if (strstr("Adam trainer schedule", row->group) == NULL) continue;
    OK(mn_trainer_set(trainer, &setting, 1));
    ++settings;
  }
  CHECK(count >= 15 && settings >= 21 && mn_option_at(-1) == NULL);
  how.setting_count = 1;
  REFUSED("null", mn_trainer_fit(trainer, data, NULL, &how, NULL, &report));
  for (int i = 0; i < 6; ++i) {
    how.settings = wrong + i;
    REFUSED(reasons[i], mn_trainer_fit(trainer, data, NULL, &how, NULL, &report));
  }
  how.settings = defaults, how.setting_count = count, how.epochs = 5; /* which they override */
  OK(mn_trainer_fit(trainer, data, NULL, &how, NULL, &report));
  OK(mn_trainer_fit(trainer_of(plain), data, NULL, NULL, NULL, &report));
  method.loss = "Huber", method.settings = &delta, method.setting_count = 1;
  REFUSED("Huber.delta is -1", mn_trainer_create(plain, &method, &report));
  method.setting_count = 0;
  OK(mn_trainer_create(plain, &method, &report));
  REFUSED("\"delta\"", mn_trainer_set(report, &delta, 1));
  CHECK(same_weights(named, plain) && !same_weights(named, fleet_of(mlp)));
}

static void layers_of_a_net(void) {
  const mn_fleet_info info = fleet_info(fleet_of("2, gru 3, residual (layernorm, dense 3 relu)"));
  const mn_layer* inner = info.layers[1].layers;
  CHECK(info.layer_count == 2 && strcmp(info.layers[0].kind, "gru") == 0);
  CHECK(info.layers[0].layer_count == 0 && info.layers[1].layer_count == 2);
  CHECK(strcmp(inner[1].activation, "relu") == 0 && inner[1].width == 3);
}

static void keys_and_parts(void) {
  const char *keys[] = {"tea", NULL}, *found[2] = {NULL, NULL};
  mn_fleet parts[2] = {0, 0}, all = 0;
  REFUSED("a key is null", mn_fleet_create_keyed(mlp, keys, 2, NULL, &all));
  OK(mn_fleet_create_keyed(mlp, keys, 1, NULL, &parts[1]));
  keys[0] = "jam";
  OK(mn_fleet_create_keyed(mlp, keys, 1, NULL, &parts[0]));
  REFUSED("at least 1", mn_fleet_join(parts, 0, &all));
  OK(mn_fleet_join(parts, 2, &all));
  OK(mn_fleet_keys(all, 0, 2, found));
  CHECK(found[0] && strcmp(found[0], "jam") == 0 && found[1] && strcmp(found[1], "tea") == 0);
  OK(mn_fleet_keys(fleet_of(mlp), 0, 1, found));
  CHECK(found[0] == NULL);
  REFUSED("printable ASCII", mn_fleet_set_remark(all, "two\nlines"));
  REFUSED("neither or both", mn_trainer_take_models(trainer_of(all), trainer_of(fleet_of(mlp))));
}

int main(int count, char** arguments) {
  if (count != 2) return 2;
  folder = arguments[1];
  for (int i = 0; i < ROWS; ++i) {
    x[i][0] = (float)(i % 5) / 4, x[i][1] = (float)(i % 7) / 8;
    y[i] = x[i][0] - x[i][1];
  }
  streams(); /* which makes the folder */
  wrong_handles_and_pointers();
  structs_that_grow();
  any_order_in_memory();
  settings_and_classes();
  progress_and_stopping();
  files_of_every_kind();
  options_by_name();
  layers_of_a_net();
  keys_and_parts();
  if (failures == 0) printf("All passed with %s.\n", mn_instruction_set());
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

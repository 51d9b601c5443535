/* libmanynets: the C interface. docs/c.md is its manual, and names mean what they do in C++.
 *
 * - A function returns MN_OK, or an error whose message `mn_last_error` gives. A handle that it
 *   was to give is then 0. After MN_USAGE_ERROR and MN_BUSY nothing else has changed; a fit that
 *   fails otherwise leaves each model as after its last whole epoch.
 * - Positions, layers and classes count from 0. Text and paths are UTF-8.
 * - A struct that starts with `size` may gain fields at its end. Start it from its MN_..._INIT,
 *   which sets that and the defaults. A null pointer to options or callbacks means the defaults.
 * - Arguments are copied, except a table that is borrowed. What a function points you to stays
 *   valid until the handle that it came from is freed.
 */
#ifndef MANYNETS_H
#define MANYNETS_H

#include <stdint.h>

#if defined(_WIN32) && defined(MN_BUILDING)
#define MN_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define MN_API __attribute__((visibility("default")))
#else
#define MN_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*,performance-enum-size) */
/* clang-format off */

/* ---- The library ---- */

/* Grows whenever this header does. A library serves programs of its own version or an earlier one. */
#define MN_INTERFACE_VERSION 6

typedef int mn_status;
enum {
  MN_OK,
  MN_USAGE_ERROR,   /* a wrong handle, pointer, shape or option */
  MN_FILE_ERROR,
  MN_BUSY,          /* another call is changing the object, or reading one that this would change */
  MN_OUT_OF_MEMORY,
  MN_OTHER_ERROR,
  MN_STOPPED        /* `poll` stopped a prediction or a measurement, which so has no result */
};

MN_API int mn_interface_version(void);
MN_API const char* mn_version(void);         /* such as "0.1.0" */
MN_API const char* mn_instruction_set(void); /* the one in use, such as "avx2" */
MN_API const char* mn_last_error(void);      /* of this thread's last call that failed */

/* A handle is never 0, and is never given out twice. */
typedef uint64_t mn_handle;
typedef mn_handle mn_fleet, mn_dataset, mn_predictions, mn_trainer, mn_report, mn_stream, mn_store;
typedef mn_handle mn_problem;

/* Handles may be freed in any order and on any thread: what is in use lives on. Ignores 0. */
MN_API mn_status mn_free(mn_handle handle);

/* ---- Numbers ---- */

enum { MN_FLOAT = 4, MN_DOUBLE = 8 };

/* Element (i, j) is data[i * row_stride + j * column_stride]. A row is a sample, or a model. What
 * is copied in or out may be of either type. */
typedef struct {
  void* data;
  int64_t type, rows, columns, row_stride, column_stride;
} mn_matrix;

/* One number for all models; or, if `list` is not null, `count` numbers: one for each model. */
typedef struct {
  double value;
  const double* list;
  int64_t count;
} mn_numbers;

/* The names of a table's columns, in order. A count of 0 means that those columns have none. */
typedef struct {
  const char* const* inputs;
  int64_t input_count;
  const char* const* targets;
  int64_t target_count;
} mn_names;

/* ---- The table of options ---- */

/* How an option's value goes into `mn_numbers`. */
enum {
  MN_OPTION_GROUP,     /* it has no value: a loss or an optimizer, whose options have it as their group */
  MN_OPTION_COUNT,     /* a whole number */
  MN_OPTION_FLAG,      /* 0 or 1 */
  MN_OPTION_CHOICE,    /* the position of one of `choices` */
  MN_OPTION_NUMBER,
  MN_OPTION_PER_MODEL, /* a number, or a list with one for each model */
  MN_OPTION_LIST,
  MN_OPTION_LAYERS,    /* a list of positions of layers */
  MN_OPTION_SPLIT      /* a list of two: the position of one of `choices`, and the amount */
};

typedef struct {
  /* "fit", "trainer", "schedule", "polish", "solve", "loss", "optimizer", or the name of a loss or
   * an optimizer. */
  const char* group;
  const char* name;
  int64_t kind;
  mn_numbers preset;   /* the default */
  int64_t optional;    /* 1 if the default stands for none, or for the library's choice */
  double least, most;  /* the range of its numbers */
  const char* choices; /* with a blank between two, such as "steps epochs"; never null */
  const char* help;    /* one line */
} mn_option;

/* The table's rows, from 0, and null past the last. They stay valid, and may gain fields. */
MN_API const mn_option* mn_option_at(int64_t position);

/* An option's value, by its name in the table. */
typedef struct {
  const char* name;
  mn_numbers numbers;
} mn_setting;

/* ---- Fleets ---- */

typedef struct {
  int64_t size;
  int64_t type;
  uint64_t seed, first_id;
} mn_fleet_options;
#define MN_FLEET_OPTIONS_INIT {sizeof(mn_fleet_options), MN_FLOAT, 0, 0}

typedef struct {
  const char* name;                     /* as in PyTorch */
  int64_t layer, offset, rows, columns; /* row-major, from `offset` on; a vector has 0 columns */
} mn_tensor;

typedef struct mn_layer {
  /* Such as "dense" and "tanh". An embedding or a periodic layer has its settings as the second, as
   * in the net's text. It is empty where there is no choice. */
  const char *kind, *activation;
  int64_t width;
  const struct mn_layer* layers; /* those within a residual or a net */
  int64_t layer_count;
} mn_layer;

typedef struct {
  int64_t size;
  const char* net;
  int64_t inputs, outputs, state; /* the net is recurrent if it has state */
  mn_matrix parameters;           /* the weights themselves, writable: a row for each model */
  const mn_tensor* tensors;
  int64_t tensor_count;
  const mn_layer* layers;
  int64_t layer_count;
} mn_fleet_info;
#define MN_FLEET_INFO_INIT {sizeof(mn_fleet_info), 0, 0, 0, 0, {0, 0, 0, 0, 0, 0}, 0, 0, 0, 0}

/* `net` is such as "14, lstm 8, residual 8 (layernorm 8, dense 8 relu), dense 1". */
MN_API mn_status mn_fleet_create(const char* net, int64_t models, const mn_fleet_options* options,
                                 mn_fleet* fleet);
/* A model for each of `count` keys. Its id is the 64-bit FNV-1a hash of its key. */
MN_API mn_status mn_fleet_create_keyed(const char* net, const char* const* keys, int64_t count,
                                       const mn_fleet_options* options, mn_fleet* fleet);
MN_API mn_status mn_fleet_describe(mn_fleet fleet, mn_fleet_info* info);
/* Fills those of the arrays that are not null, for `count` models from the position `first` on. */
MN_API mn_status mn_fleet_models(mn_fleet fleet, int64_t first, int64_t count, uint64_t* ids,
                                 uint64_t* seeds, uint8_t* standardized);
/* The same for whether each model has failed without one sound epoch, and so predicts NaN. */
MN_API mn_status mn_fleet_failed(mn_fleet fleet, int64_t first, int64_t count, uint8_t* failed);
/* The same for their keys, or nulls. They stay valid until a trainer loads or takes its models. */
MN_API mn_status mn_fleet_keys(mn_fleet fleet, int64_t first, int64_t count, const char** keys);
/* The position of the model with this id, or -1. */
MN_API mn_status mn_fleet_find(mn_fleet fleet, uint64_t id, int64_t* position);
/* A row for each model: the offsets and the scales of its inputs, and then of its outputs. */
MN_API mn_status mn_fleet_scaling(mn_fleet fleet, const mn_matrix* into);
/* A row for each model: the rank from 1 of each output's quantile among its target's, or zeros. */
MN_API mn_status mn_fleet_ranks(mn_fleet fleet, const mn_matrix* into);
/* The fleet keeps the names of its columns, so that a caller can put a frame's in their order. */
MN_API mn_status mn_fleet_name_columns(mn_fleet fleet, const mn_names* names);
/* The names stay valid until the next of these calls on this fleet. */
MN_API mn_status mn_fleet_names(mn_fleet fleet, mn_names* names);
/* It also keeps a text of the caller's, which stays valid until it is set or loaded. */
MN_API mn_status mn_fleet_set_remark(mn_fleet fleet, const char* remark);
MN_API mn_status mn_fleet_remark(mn_fleet fleet, const char** remark);
MN_API mn_status mn_fleet_select(mn_fleet fleet, const int64_t* positions, int64_t count,
                                 mn_fleet* chosen);
MN_API mn_status mn_fleet_append(mn_fleet fleet, mn_fleet other, mn_fleet* both);
MN_API mn_status mn_fleet_join(const mn_fleet* fleets, int64_t count, mn_fleet* all);
MN_API mn_status mn_fleet_first_layers(mn_fleet fleet, int64_t count, mn_fleet* front);
MN_API mn_status mn_fleet_replicate(mn_fleet fleet, int64_t position, int64_t count,
                                    uint64_t first_id, mn_fleet* copies);
MN_API mn_status mn_fleet_mask_inputs(mn_fleet fleet, const mn_matrix* mask);
MN_API mn_status mn_fleet_input_mask(mn_fleet fleet, const mn_matrix* into);
MN_API mn_status mn_model_copy(mn_fleet to, int64_t position, mn_fleet from, int64_t from_position);
/* The model's parameters, as one row, with its standardisation and mask folded in. */
MN_API mn_status mn_model_fold(mn_fleet fleet, int64_t position, const mn_matrix* into);

/* ---- Files ---- */

MN_API mn_status mn_fleet_save(mn_fleet fleet, const char* path);
/* Opens a fleet, a checkpoint or a store's chunk. With an `id` it reads that model alone. */
MN_API mn_status mn_fleet_load(const char* path, const uint64_t* id, mn_fleet* fleet);
/* PyTorch's `state_dict`. `net` may be null for a file that manynets exported. Without options
 * the fleet has the file's number type. */
MN_API mn_status mn_model_export(mn_fleet fleet, int64_t position, const char* path);
MN_API mn_status mn_model_import(const char* path, const char* net, const mn_fleet_options* options,
                                 mn_fleet* fleet);

/* ---- Data ---- */

typedef struct {
  int64_t size;
  mn_matrix inputs;
  mn_matrix targets;           /* all zeros for a table without targets */
  mn_numbers weights, lengths; /* lists, or null */
  /* Uses the inputs and targets where they lie. They must have the dataset's type, and stay until
   * the dataset is freed and no call uses it. */
  int64_t borrow;
} mn_table;
#define MN_TABLE_INIT \
  {sizeof(mn_table), {0, 0, 0, 0, 0, 0}, {0, 0, 0, 0, 0, 0}, {0, 0, 0}, {0, 0, 0}, 0}

MN_API mn_status mn_dataset_create(int64_t type, mn_dataset* data);
MN_API mn_status mn_dataset_add(mn_dataset data, const mn_table* table);
MN_API mn_status mn_dataset_repeat(mn_dataset data, int64_t position, int64_t count);
MN_API mn_status mn_dataset_size(mn_dataset data, int64_t* tables);

enum { MN_ROWS, MN_SERIES, MN_WINDOWS, MN_SEQUENCES };
enum { MN_LAST, MN_EVERY };

/* How tables are cut into samples. A null view means independent rows. */
typedef struct {
  int64_t size;
  int64_t kind;
  int64_t truncation;     /* of a series */
  int64_t length, stride; /* of windows */
  int64_t targets;        /* of windows and sequences */
} mn_view;
#define MN_VIEW_INIT {sizeof(mn_view), MN_ROWS, 1, 0, 1, MN_LAST}

/* ---- Prediction ---- */

typedef struct mn_callbacks mn_callbacks;

typedef struct {
  int64_t size;
  int64_t threads;
  double dropout;
  uint64_t draw;
  /* Null, or a row of recurrent state for each model, which a series starts from and replaces. */
  const mn_matrix* states;
  int64_t memory_mb; /* for `mn_store_predict`, which takes only this and `threads` */
  const mn_callbacks* callbacks; /* or null; its `poll` can stop `mn_fleet_predict` */
} mn_predict_options;
#define MN_PREDICT_OPTIONS_INIT {sizeof(mn_predict_options), 0, 0, 0, 0, 256, 0}

MN_API mn_status mn_fleet_predict(mn_fleet fleet, mn_dataset data, const mn_view* view,
                                  const mn_predict_options* options, mn_predictions* predictions);
/* Points `matrices` at the predictions of the `count` models from the position `first` on. */
MN_API mn_status mn_predictions_get(mn_predictions predictions, int64_t first, int64_t count,
                                    mn_matrix* matrices);
/* A row of outputs for each row of inputs. `state` is null, or one row that is carried on. */
MN_API mn_status mn_model_predict(mn_fleet fleet, int64_t position, const mn_matrix* inputs,
                                  const mn_matrix* state, const mn_matrix* into);
/* The same, with a `poll` that can stop it. `state` is then unchanged. */
MN_API mn_status mn_model_predict_with(mn_fleet fleet, int64_t position, const mn_matrix* inputs,
                                       const mn_matrix* state, const mn_matrix* into,
                                       const mn_callbacks* callbacks);
/* The same for the outputs' derivatives by input `first`, and then by `second` unless that is -1. */
MN_API mn_status mn_model_derivative(mn_fleet fleet, int64_t position, const mn_matrix* inputs,
                                     int64_t first, int64_t second, const mn_matrix* into);
/* `loss` is "SoftmaxCrossEntropy", whose labels are one column, or "BinaryCrossEntropy". */
MN_API mn_status mn_class_probabilities(const char* loss, const mn_matrix* logits,
                                        const mn_matrix* into);
MN_API mn_status mn_class_labels(const char* loss, const mn_matrix* logits, const mn_matrix* into);

/* ---- Reports ---- */

enum {
  MN_UNTRAINED, MN_FINISHED, MN_CONVERGED, MN_STOPPED_EARLY, MN_INTERRUPTED, MN_DIVERGED,
  MN_BAD_DATA, MN_NO_DATA, MN_LOAD_FAILED, MN_RUNNING, MN_FAILED_CHECK
};
enum { MN_AUTO, MN_MODELS, MN_SAMPLES };
enum { MN_SUMMED_GRADIENTS, MN_AVERAGED_WEIGHTS, MN_HOGWILD };

typedef struct {
  uint64_t id;
  int64_t status, epochs, steps, best_epoch;
  double loss, validation_loss, best_loss;
  const char* reason; /* never null */
} mn_outcome;

typedef struct {
  int64_t size;
  const mn_outcome* outcomes; /* for each model; of a stream's fit, for the first that failed */
  int64_t count;
  double seconds;
  int64_t samples;
  int64_t layout, threads, threads_per_model, sharing, lanes; /* the plan */
  const char* reason;                                         /* for the plan */
  int64_t trained, kept, repaired, failed, interrupted;       /* of a stream's fit */
  int64_t unchecked;                                          /* the same */
  /* What to tell the user after a fit: how many models failed, and the first reason. Or empty. */
  const char* warning;
  int64_t precision; /* that the run had, as a position among that option's choices */
} mn_report_info;
#define MN_REPORT_INFO_INIT \
  {sizeof(mn_report_info), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}

MN_API const char* mn_status_name(int64_t status); /* of an outcome, such as "stopped early" */
MN_API mn_status mn_report_describe(mn_report report, mn_report_info* info);
/* Points `history` at doubles: the loss and the validation loss for each epoch of the call. */
MN_API mn_status mn_report_history(mn_report report, int64_t position, mn_matrix* history);

/* ---- Callbacks ---- */

enum { MN_CONTINUE, MN_STOP, MN_FAIL };

/* All run on the thread that called the library, one at a time, while other threads work. Each
 * returns MN_CONTINUE or MN_STOP, and must not throw or jump out. A fit that is stopped returns
 * MN_OK, with models that are MN_INTERRUPTED. After MN_STOP the call makes no more callbacks.
 * MN_FAIL from any but `load` ends the call too, with MN_OTHER_ERROR. */
struct mn_callbacks {
  int64_t size;
  void* context;
  /* About ten times a second, with the share of the work that is done. */
  int (*poll)(void* context, double done, int64_t samples);
  /* Only here may a fleet that is training be read, or its checkpoint saved. */
  int (*on_epoch)(void* context, int64_t position, const mn_outcome* outcome);
  /* Adds one table to `into`, which copies it. To fail that model alone it returns MN_FAIL, and may
   * point `message` at text that lasts until its next call. */
  int (*load)(void* context, uint64_t id, mn_dataset into, const char** message);
  /* Takes one model's predictions, which last until it returns. */
  int (*take)(void* context, uint64_t id, const mn_matrix* predictions);
  int64_t concurrent_load; /* lets the library's threads call `load`, several at once */
};
#define MN_CALLBACKS_INIT {sizeof(mn_callbacks), 0, 0, 0, 0, 0, 0}

/* ---- Training ---- */

/* A trainer's settings are the options of the groups "trainer" and "schedule" and of its optimizer,
 * such as "dropout", "cosine" or "learning_rate". A new trainer also takes those of its loss.
 * "unit" is one of: */
enum { MN_STEPS, MN_EPOCHS };

typedef struct {
  int64_t size;
  const char* loss;      /* such as "Mse", "Huber 0.5" or "Quantile 0.1 0.5 0.9"; or formulas */
  const char* optimizer; /* "Adam", "AdamW" or "Sgd" */
  const mn_setting* settings;
  int64_t setting_count;
  /* 1 makes classes in targets, frozen layers, and the rows and columns in reasons count from 1. */
  int64_t count_from;
  /* 1 says that the settings are picked from a larger fleet's, so some may have no effect here. */
  int64_t is_part;
} mn_trainer_options;
#define MN_TRAINER_OPTIONS_INIT {sizeof(mn_trainer_options), "Mse", "Adam", 0, 0, 0, 0}

enum { MN_NONE, MN_INPUTS, MN_INPUTS_AND_TARGETS, MN_STANDARDIZE_AUTO };
enum { MN_SPLIT_NONE, MN_SPLIT_LAST, MN_SPLIT_LAST_SAMPLES, MN_SPLIT_FOLDS, MN_SPLIT_BOOTSTRAP };

typedef struct {
  int64_t size;
  int64_t epochs, batch_size, shuffle, threads, layout, progress, standardize;
  int64_t split;
  double split_amount; /* the fraction, or the number of samples or folds */
  int64_t patience;
  const mn_numbers* tolerance; /* or null */
  int64_t epoch_limit, history, threads_per_model, sharing, average_every;
  /* Any options of the group "fit", also those without a field here. They override the fields. */
  const mn_setting* settings;
  int64_t setting_count;
  /* Null, or a row of recurrent state for each model, which a series starts from and replaces. */
  const mn_matrix* states;
  mn_dataset validation; /* 0, or a table for each model to validate on, in place of a split */
} mn_fit_options;
#define MN_FIT_OPTIONS_INIT \
  {sizeof(mn_fit_options), 1, 32, 1, 0, MN_AUTO, 0, MN_STANDARDIZE_AUTO, MN_SPLIT_NONE, \
   0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}

MN_API mn_status mn_trainer_create(mn_fleet fleet, const mn_trainer_options* options,
                                   mn_trainer* trainer);
MN_API mn_status mn_trainer_set(mn_trainer trainer, const mn_setting* settings, int64_t count);
MN_API mn_status mn_trainer_fit(mn_trainer trainer, mn_dataset data, const mn_view* view,
                                const mn_fit_options* options, const mn_callbacks* callbacks,
                                mn_report* report);
/* A fit that is stopped before its first epoch. It checks the arguments and settles the plan, so
 * that other trainers can take parts of the fleet, and train them to the same bits. */
MN_API mn_status mn_trainer_begin(mn_trainer trainer, mn_dataset data, const mn_view* view,
                                  const mn_fit_options* options, mn_report* report);
/* Each model whose id `other` has too takes that one's weights, moments, counts and outcome. */
MN_API mn_status mn_trainer_take_models(mn_trainer trainer, mn_trainer other);
MN_API mn_status mn_trainer_outcomes(mn_trainer trainer, mn_report* report);
MN_API mn_status mn_trainer_reset(mn_trainer trainer, const int64_t* position); /* null for all */
/* `losses` takes one column, with a row for each model. */
MN_API mn_status mn_trainer_evaluate(mn_trainer trainer, mn_dataset data, const mn_view* view,
                                     int64_t threads, const mn_matrix* losses);
/* A step of your own: backward, a change to the gradients that it points you at, and update. */
MN_API mn_status mn_trainer_backward(mn_trainer trainer, mn_dataset data, const mn_view* view,
                                     int64_t threads, const mn_matrix* losses, mn_matrix* gradients);
/* Either of those two, with a `poll` that can stop it. Null `gradients` make it `evaluate`. */
MN_API mn_status mn_trainer_measure(mn_trainer trainer, mn_dataset data, const mn_view* view,
                                    int64_t threads, const mn_callbacks* callbacks,
                                    const mn_matrix* losses, mn_matrix* gradients);
MN_API mn_status mn_trainer_update(mn_trainer trainer, int64_t threads);
MN_API mn_status mn_trainer_moments(mn_trainer trainer, int64_t which, mn_matrix* moments);
MN_API mn_status mn_trainer_save(mn_trainer trainer, const char* path); /* a checkpoint */
/* It refuses a trainer whose settings are not the checkpoint's, unless `change_settings` is 1. */
MN_API mn_status mn_trainer_load(mn_trainer trainer, const char* path);
MN_API mn_status mn_trainer_load_with(mn_trainer trainer, const char* path, int64_t change_settings);

/* ---- Equations and control problems ---- */

/* docs/formula-text.md describes the text. Equations take the place of a dataset in
 * `mn_trainer_fit`, `_evaluate`, `_backward` and `_measure`, which then ignore the view. */
MN_API mn_status mn_problem_create(const char* formulas, mn_problem* problem);
/* The settings are options of the group "polish". */
MN_API mn_status mn_fleet_polish(mn_fleet fleet, mn_problem equations, const mn_setting* settings,
                                 int64_t count, const mn_callbacks* callbacks, mn_report* report);

typedef struct {
  int64_t size;
  const mn_setting* settings; /* options of the group "solve" */
  int64_t setting_count;
  const mn_matrix* starts;    /* or null */
  mn_fleet start_from;        /* 0 lets the solver choose the net; otherwise it solves a copy of this */
  uint64_t seed;              /* of the nets that it chooses */
} mn_solve_options;
#define MN_SOLVE_OPTIONS_INIT {sizeof(mn_solve_options), 0, 0, 0, 0, 0}

/* The new fleet's remark is the problem's text, followed by the lists of the report. */
MN_API mn_status mn_solve(mn_problem problem, const mn_solve_options* options,
                          const mn_callbacks* callbacks, mn_fleet* solved);

typedef struct {
  int64_t size;
  int64_t position, regime;
  double time;
  int64_t extrapolate; /* 1 lets points and starts lie outside the states' ranges */
  uint64_t draw;       /* this and the rest are for simulations */
  double step;
  int64_t threads;
} mn_solution_options;
#define MN_SOLUTION_OPTIONS_INIT {sizeof(mn_solution_options), 0, 0, 0, 0, 0, 0, 0}

/* `into` has a row for each point: V, the residual, 1 if it is best to stop, the regime, and then
 * the states and the controls. */
MN_API mn_status mn_solution_at(mn_fleet solved, mn_problem problem, const mn_matrix* points,
                                const mn_solution_options* options, const mn_matrix* into);
/* The same rows for all paths at the first of the times, then at the second, and so on. */
MN_API mn_status mn_solution_simulate(mn_fleet solved, mn_problem problem, const mn_matrix* starts,
                                      const mn_numbers* times, const mn_solution_options* options,
                                      const mn_callbacks* callbacks, const mn_matrix* into);
/* A draw from the stationary distribution for each row. `settled` gets 1 if the paths have. */
MN_API mn_status mn_solution_stationary(mn_fleet solved, mn_problem problem,
                                        const mn_solution_options* options,
                                        const mn_callbacks* callbacks, const mn_matrix* into,
                                        int64_t* settled);

/* ---- Fleets larger than memory ---- */

typedef struct {
  int64_t size;
  const mn_fleet_options* fleet;
  const mn_trainer_options* trainer;
  int64_t chunk_size, keep_state;
  const char* const* notes; /* a key and a value, `note_count` times */
  int64_t note_count;
  int64_t memory_mb, shard_index, shard_count, loaders, record_data;
  const mn_matrix* input_mask; /* or null */
  mn_fleet start_from;         /* 0, or a fleet of one model that all start as */
  const mn_names* names;       /* or null; of the columns that `load` gives, for the store to keep */
} mn_stream_options;
#define MN_STREAM_OPTIONS_INIT \
  {sizeof(mn_stream_options), 0, 0, 0, 0, 0, 0, 1024, 0, 1, 0, 1, 0, 0, 0}

typedef struct {
  int64_t size;
  int64_t memory_bytes, disk_bytes, chunk_size, models_at_once;
} mn_stream_needs_info;
#define MN_STREAM_NEEDS_INFO_INIT {sizeof(mn_stream_needs_info), 0, 0, 0, 0}

/* The calls on a stream need the callback `load`. `needs` is an error if it is stopped.
 * `fit` refuses a store with sound models whose data has changed: give `changed`'s ids to `retrain`.
 * Its report's `unchecked` counts the stored models whose data could not be compared. */
MN_API mn_status mn_stream_create(const char* net, int64_t models, const mn_stream_options* options,
                                  mn_stream* stream);
MN_API mn_status mn_stream_needs(mn_stream stream, const mn_view* view,
                                 const mn_fit_options* options, const mn_callbacks* callbacks,
                                 mn_stream_needs_info* needs);
MN_API mn_status mn_stream_fit(mn_stream stream, const char* folder, const mn_view* view,
                               const mn_fit_options* options, const mn_callbacks* callbacks,
                               mn_report* report);
MN_API mn_status mn_stream_retrain(mn_stream stream, const char* folder, const uint64_t* ids,
                                   int64_t count, const mn_view* view, const mn_fit_options* options,
                                   const mn_callbacks* callbacks, mn_report* report);
/* The report's outcomes hold just the ids, and it is `interrupted` if the search was stopped. */
MN_API mn_status mn_stream_changed(mn_stream stream, const char* folder, int64_t threads,
                                   const mn_callbacks* callbacks, mn_report* report);

typedef struct {
  int64_t size;
  const char* net;
  int64_t type, models, written;
} mn_store_info;
#define MN_STORE_INFO_INIT {sizeof(mn_store_info), 0, 0, 0, 0}

MN_API mn_status mn_store_open(const char* folder, mn_store* store);
MN_API mn_status mn_store_describe(mn_store store, mn_store_info* info);
/* The names stay valid until the next of these calls on this store. */
MN_API mn_status mn_store_names(mn_store store, mn_names* names);
MN_API mn_status mn_store_load(mn_store store, const uint64_t* ids, int64_t count, mn_fleet* fleet);
/* Of one model, or with a null `id` of all that are written. */
MN_API mn_status mn_store_outcomes(mn_store store, const uint64_t* id, mn_report* report);
/* Needs `load` and `take`. It passes over the models that failed; a load that fails is an error.
 * With a null view, or one of rows, each model gets the view that it was trained on. */
MN_API mn_status mn_store_predict(mn_store store, const mn_view* view,
                                  const mn_predict_options* options, const mn_callbacks* callbacks);
MN_API mn_status mn_store_restore(mn_store store, mn_trainer trainer);
MN_API mn_status mn_store_restore_with(mn_store store, mn_trainer trainer, int64_t change_settings);

/* clang-format on */
/* NOLINTEND(modernize-*,performance-enum-size) */

#ifdef __cplusplus
}
#endif
#endif

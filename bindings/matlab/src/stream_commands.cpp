// Streams, and the stores that they write.
#include "commands.hpp"

namespace gateway {
namespace {

void read_shard(const Value& shard, mn_stream_options& into) {
  if (!shard.given()) return;
  const std::vector<std::uint64_t> pair = shard.ids();
  if (pair.size() != 2 || pair[0] < 1 || pair[0] > pair[1] || pair[1] > INT32_MAX) {
    shard.reject("must be [i n], with i from 1 to n");
  }
  into.shard_index = static_cast<std::int64_t>(pair[0]) - 1;
  into.shard_count = static_cast<std::int64_t>(pair[1]);
}

Results create(Arguments& in) {
  const std::string net = in.take("the net").text();
  const std::int64_t models = in.take("the number of models").integer();
  const Value options = in.options();
  const mn_fleet_options fleet = read_fleet_options(options);
  const TrainerOptions trainer(options);
  mn_stream_options values = MN_STREAM_OPTIONS_INIT;
  values.fleet = &fleet;
  values.trainer = &trainer.values;
  options.field("ChunkSize").read(values.chunk_size);
  options.field("KeepState").read_flag(values.keep_state);
  options.field("MemoryMb").read(values.memory_mb);
  options.field("RecordData").read_flag(values.record_data);
  read_shard(options.field("Shard"), values);
  std::int64_t skips = 0;
  options.field("SkipLoadErrors").read_flag(skips);

  const Value notes = options.field("Notes");
  std::vector<std::string> words;
  for (const std::string& key : notes.field_names()) {
    words.push_back(key);
    words.push_back(notes.field(key.c_str()).text());
  }
  const Texts texts(std::move(words));
  values.notes = texts.list();
  values.note_count = texts.count() / 2;
  const Names names(options);
  if (names.values.input_count + names.values.target_count > 0) values.names = &names.values;

  const Value given_mask = options.field("InputMask"), start = options.field("StartFrom");
  const Matrix mask = given_mask.absent() ? Matrix() : given_mask.matrix();
  const mn_matrix mask_view = mask.view();
  if (!given_mask.absent()) values.input_mask = &mask_view;
  if (start.given()) values.start_from = start.handle();

  mn_stream stream = 0;
  CHECKED(mn_stream_create, net.c_str(), models, &values, &stream);
  return {handle_value(stream), mxCreateLogicalScalar(skips != 0)};
}

Results needs(Arguments& in) {
  Job& job = in.job();
  const mn_stream stream = in.handle("the stream");
  const auto options = std::make_shared<FitOptions>(in.options());
  const mn_stream_needs_info nothing = MN_STREAM_NEEDS_INFO_INIT;
  const auto info = std::make_shared<mn_stream_needs_info>(nothing);
  const auto call = LIBRARY(mn_stream_needs);
  job.start(
      false,
      [=](const mn_callbacks* callbacks) {
        return call(stream, &options->view, &options->values, callbacks, info.get());
      },
      [=] {
        return record({{"MemoryBytes", scalar(info->memory_bytes)},
                       {"DiskBytes", scalar(info->disk_bytes)},
                       {"ChunkSize", scalar(info->chunk_size)},
                       {"ModelsAtOnce", scalar(info->models_at_once)}});
      });
  return {};
}

/// Given ids, it trains those again.
Results fit(Arguments& in) {
  Job& job = in.job();
  const mn_stream stream = in.handle("the stream");
  const std::string folder = in.take("the folder").path();
  const auto options = std::make_shared<FitOptions>(in.options());
  const Value chosen = in.take("an id");
  const bool again = chosen.given();
  const auto ids = again ? chosen.ids() : std::vector<std::uint64_t>();
  const auto report = std::make_shared<Owned>();
  const auto train = LIBRARY(mn_stream_fit);
  const auto retrain = LIBRARY(mn_stream_retrain);
  job.start(
      options->wants_epochs,
      [=](const mn_callbacks* callbacks) {
        return again ? retrain(stream, folder.c_str(), list_of(ids), count_of(ids), &options->view,
                               &options->values, callbacks, &report->handle)
                     : train(stream, folder.c_str(), &options->view, &options->values, callbacks,
                             &report->handle);
      },
      [=] { return stream_report(report->handle); });
  return {};
}

Results changed(Arguments& in) {
  Job& job = in.job();
  const mn_stream stream = in.handle("the stream");
  const std::string folder = in.take("the folder").path();
  const std::int64_t threads = read_threads(in.options());
  const auto report = std::make_shared<Owned>();
  const auto call = LIBRARY(mn_stream_changed);
  job.start(
      false,
      [=](const mn_callbacks* callbacks) {
        return call(stream, folder.c_str(), threads, callbacks, &report->handle);
      },
      [=] { return stream_report(report->handle); });
  return {};
}

Results open_store(Arguments& in) {
  mn_store store = 0;
  CHECKED(mn_store_open, in.take("the folder").path().c_str(), &store);
  return {handle_value(store)};
}

Results describe(Arguments& in) {
  mn_store_info info = MN_STORE_INFO_INIT;
  CHECKED(mn_store_describe, in.handle("the store"), &info);
  return {record({{"Net", text(info.net)},
                  {"Precision", precision_name(info.type)},
                  {"Count", scalar(info.models)},
                  {"Written", scalar(info.written)}})};
}

Results store_names(Arguments& in) {
  mn_names names{};
  CHECKED(mn_store_names, in.handle("the store"), &names);
  return {names_of(names)};
}

Results load(Arguments& in) {
  const mn_store store = in.handle("the store");
  const std::vector<std::uint64_t> ids = in.take("an id").ids();
  mn_fleet fleet = 0;
  CHECKED(mn_store_load, store, list_of(ids), count_of(ids), &fleet);
  return {handle_value(fleet)};
}

Results outcomes(Arguments& in) {
  const mn_store store = in.handle("the store");
  const Value wanted = in.take("the id");
  const std::uint64_t id = wanted.given() ? wanted.id() : 0;
  Owned report;
  CHECKED(mn_store_outcomes, store, wanted.given() ? &id : nullptr, &report.handle);
  return {record(outcome_columns(describe_report(report.handle)))};
}

Results predict(Arguments& in) {
  Job& job = in.job();
  const mn_store store = in.handle("the store");
  const Value options = in.options();
  const mn_view view = read_view(options);
  const mn_predict_options values = read_predict_options(options);
  const auto call = LIBRARY(mn_store_predict);
  job.start(
      false, [=](const mn_callbacks* callbacks) { return call(store, &view, &values, callbacks); },
      [] { return scalar(0); });
  return {};
}

Results restore(Arguments& in) {
  const mn_store store = in.handle("the store");
  const mn_trainer trainer = in.handle("the trainer");
  CHECKED(mn_store_restore_with, store, trainer, read_change_settings(in.options()));
  return {};
}

}  // namespace

Commands stream_commands() {
  return {{"stream_create", create},   {"stream_needs", needs},      {"stream_fit", fit},
          {"stream_changed", changed}, {"store_open", open_store},   {"store_describe", describe},
          {"store_load", load},        {"store_outcomes", outcomes}, {"store_predict", predict},
          {"store_restore", restore},  {"store_names", store_names}};
}

}  // namespace gateway

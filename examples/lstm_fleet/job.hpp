// The net, its data and its training, as the flags set them.
#pragma once

#if defined(__CUDACC__)
#include <manynets/cuda/stream.hpp>
#endif

#include "lstm_fleet/user_data.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"

namespace lstm_fleet {

using Net = mn::Sequential<mn::Dynamic, mn::Lstm<mn::Dynamic>, mn::Dense<1>>;
using Data = mn::ModelData<float>;

struct Job {
  const Flags& flags;
  std::optional<UserData> data = flags.data.empty() ? std::nullopt : std::optional(UserData(flags));

  Index models() const { return data ? data->models() : flags.models; }
  Index inputs() const { return data ? data->inputs() : flags.inputs; }
  std::string name(std::uint64_t id) const {
    return data ? data->name(id) : "model " + std::to_string(id);
  }
  Index held_out_rows() const { return Index{flags.held_out} * flags.window; }

  /// Whole windows, one after another.
  Data series(std::uint64_t id) const {
    if (data) return data->history(id).windows(flags.window);
    return generate(static_cast<std::uint64_t>(flags.seed), id,
                    Index{flags.windows} * flags.window + held_out_rows(), inputs());
  }

  /// The windows before the held-out ones.
  Data training(std::uint64_t id) const {
    const Data all = series(id);
    const Index rows = std::max<Index>(all.inputs.rows() - held_out_rows(), 0);
    return {all.inputs.topRows(rows), all.targets.topRows(rows)};
  }

  /// A sentence to follow a model's error, if its gaps leave it nothing to train on.
  std::string blame_gaps(std::uint64_t id) const {
    try {
      if (!data || training(id).inputs.rows() > 0) return "";
      const History history = data->history(id);
      if (history.run_start(history.known()) == 0) return "";
      return ". No window may span a gap in its times: try a lower --window or --held-out";
    } catch (const std::exception&) {
      return "";  // the model's error already says why it cannot be read
    }
  }

  Data held_out(std::uint64_t id) const {
    const Data all = series(id);
    const Index rows = std::min(all.inputs.rows(), held_out_rows());
    return {all.inputs.bottomRows(rows), all.targets.bottomRows(rows)};
  }

  auto view() const {
    return [length = flags.window](const mn::Dataset<float>& tables) {
      return mn::windows(tables, {.length = length, .stride = length});
    };
  }

  mn::Widths widths() const { return {inputs(), flags.width, 1}; }
  mn::Adam adam() const { return {.learning_rate = flags.learning_rate}; }

  mn::FitOptions fit(const apps::Interrupt& interrupt) const {
    return {.epochs = flags.epochs,
            .batch_size = flags.batch,
            .threads = flags.threads,
            .progress = true,
            .standardize =
                flags.data.empty() ? mn::Standardize::None : mn::Standardize::InputsAndTargets,
            .stop = interrupt.flag()};
  }

  /// The store cannot see what decides the data, so it is told.
  std::map<std::string, std::string> notes() const {
    std::string source = flags.data.empty()
                             ? std::to_string(flags.windows) + " generated windows"
                             : std::filesystem::weakly_canonical(flags.data).string() + ": " +
                                   flags.columns.time + ", " + flags.columns.target;
    for (const std::string& feature : flags.columns.features) source += ", " + feature;
    for (const std::string& key : flags.columns.keys) source += ", by " + key;
    return {{"data", apps::printable(source)}, {"held_out", std::to_string(flags.held_out)}};
  }

  mn::StreamOptions options() const {
    return {.fleet = {.seed = flags.seed},
            .widths = widths(),
            .chunk_size = flags.chunk,
            .keep_state = flags.keep_state,
            .notes = notes(),
            .memory_mb = flags.memory,
            .shard = {flags.shard, flags.shards},
            .record_data = data.has_value()};
  }

  mn::Loader<float> loader() const {
    return [this](std::uint64_t id) { return training(id); };
  }

  auto stream() const { return mn::stream<Net>(models(), loader(), mn::Mse{}, adam(), options()); }

  /// Calls `body` with the stream that is to train.
  template <class Body>
  auto with_stream(const Body& body) const {
#if defined(__CUDACC__)
    if (flags.gpu)
      return body(mn::cuda::stream<Net>(models(), loader(), mn::Mse{}, adam(), options()));
#endif
    return body(stream());
  }
};

}  // namespace lstm_fleet

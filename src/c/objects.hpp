// What stands behind the handles. A module implements these for one instruction set and one number
// type, so nothing here may name a type of manynets, whose namespace differs between modules.
#pragma once

#include <manynets.h>

#include <deque>
#include <filesystem>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace capi {

using Path = std::filesystem::path;
using Ids = std::span<const std::uint64_t>;
template <class X>
using Shared = std::shared_ptr<X>;

class Session;

struct Object {
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  // Who uses it; see `Use`.
  int readers = 0;
  std::thread::id writer;
  bool writer_may_read = false;
};

struct Report final : Object {
  static constexpr const char* noun = "report";

  mn_report_info info = MN_REPORT_INFO_INIT;
  std::vector<mn_outcome> outcomes;
  std::vector<std::vector<double>> histories;

  /// A copy that lasts as long as the report.
  const char* keep(std::string words) {
    return words.empty() ? "" : texts_.emplace_back(std::move(words)).c_str();
  }

 private:
  std::deque<std::string> texts_;
};

struct Predictions final : Object {
  static constexpr const char* noun = "set of predictions";

  std::vector<mn_matrix> matrices;
  Shared<void> numbers;
};

/// Names of columns, in the form that a caller gets.
class Names {
 public:
  /// It stays valid until the next call with other names.
  mn_names hold(const std::vector<std::string>& inputs, const std::vector<std::string>& targets) {
    const std::lock_guard lock(mutex_);
    if (inputs != inputs_ || targets != targets_) {
      inputs_ = inputs;
      targets_ = targets;
      texts_.clear();
      for (const auto* list : {&inputs_, &targets_}) {
        for (const std::string& name : *list) texts_.push_back(name.c_str());
      }
    }
    return {texts_.data(), std::ssize(inputs_), texts_.data() + inputs_.size(),
            std::ssize(targets_)};
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> inputs_, targets_;
  std::vector<const char*> texts_;
};

struct Dataset : Object {
  static constexpr const char* noun = "dataset";

  virtual void add(const mn_table& table) = 0;
  virtual void repeat(std::int64_t position, std::int64_t count) = 0;
  virtual std::int64_t size() const = 0;
};

struct Samples {
  const Dataset& data;
  mn_view view;
};

struct Fleet : Object {
  static constexpr const char* noun = "fleet";

  virtual mn_fleet_info describe() = 0;
  virtual void models(std::int64_t first, std::int64_t count, std::uint64_t* ids,
                      std::uint64_t* seeds, std::uint8_t* standardized) const = 0;
  virtual void failed(std::int64_t first, std::int64_t count, std::uint8_t* failed) const = 0;
  virtual void keys(std::int64_t first, std::int64_t count, const char** keys) const = 0;
  virtual std::int64_t find(std::uint64_t id) const = 0;
  virtual void scaling(const mn_matrix* into) const = 0;
  virtual void ranks(const mn_matrix* into) const = 0;
  virtual void name_columns(const mn_names& names) = 0;
  virtual mn_names names() const = 0;
  virtual void set_remark(std::string_view remark) = 0;
  virtual const char* remark() const = 0;
  virtual Shared<Fleet> select(std::span<const std::int64_t> positions) const = 0;
  virtual Shared<Fleet> append(std::span<const Fleet* const> others) const = 0;
  virtual Shared<Fleet> first_layers(std::int64_t count) const = 0;
  virtual Shared<Fleet> replicate(std::int64_t position, std::int64_t count,
                                  std::uint64_t first_id) const = 0;
  virtual void mask_inputs(const mn_matrix* mask) = 0;
  virtual void input_mask(const mn_matrix* into) const = 0;
  virtual void copy_model(std::int64_t position, const Fleet& from, std::int64_t from_position) = 0;
  virtual void fold(std::int64_t position, const mn_matrix* into) const = 0;
  virtual void save(const Path& path) const = 0;
  virtual void export_model(std::int64_t position, const Path& path) const = 0;
  virtual Shared<Predictions> predict(const Samples& samples, const mn_predict_options& options,
                                      Session& session) const = 0;
  virtual void predict(std::int64_t position, const mn_matrix* inputs, const mn_matrix* state,
                       const mn_matrix* into, Session& session) const = 0;
};

/// Whoever uses it must use its fleet, which so guards both.
struct Trainer : Object {
  static constexpr const char* noun = "trainer";

  Shared<Fleet> fleet;

  virtual void set(std::span<const mn_setting> settings) = 0;
  virtual Shared<Report> fit(const Samples& samples, const Dataset* validation,
                             const mn_fit_options& options, Session& session) = 0;
  virtual void take_models(const Trainer& other) = 0;
  virtual Shared<Report> outcomes() const = 0;
  virtual void reset(const std::int64_t* position) = 0;
  virtual void evaluate(const Samples& samples, std::int64_t threads, const mn_matrix* losses,
                        Session& session) const = 0;
  virtual mn_matrix backward(const Samples& samples, std::int64_t threads, const mn_matrix* losses,
                             Session& session) = 0;
  virtual void update(std::int64_t threads) = 0;
  virtual mn_matrix moments(std::int64_t which) const = 0;
  virtual void save(const Path& path) const = 0;
  virtual void load(const Path& path, bool change_settings) = 0;
};

/// Equations or a control problem. It never changes, and serves both number types.
struct Problem : Object {
  static constexpr const char* noun = "problem";

  /// A solved fleet, and which of its models to read.
  struct Solved {
    const Fleet& fleet;
    mn_solution_options options;
    const mn_matrix* into;
  };

  virtual Shared<Report> fit(Trainer& trainer, const mn_fit_options& options,
                             Session& session) const = 0;
  /// Null `gradients` leave the trainer as it is.
  virtual void measure(Trainer& trainer, std::int64_t threads, const mn_matrix* losses,
                       mn_matrix* gradients, Session& session) const = 0;
  virtual Shared<Report> polish(Fleet& fleet, std::span<const mn_setting> settings,
                                Session& session) const = 0;
  virtual Shared<Fleet> solve(const Fleet* start, const mn_solve_options& options,
                              Session& session) const = 0;
  virtual void read(const Solved& solved, const mn_matrix* points) const = 0;
  virtual void simulate(const Solved& solved, const mn_matrix* starts, const mn_numbers& times,
                        Session& session) const = 0;
  virtual bool settle(const Solved& solved, Session& session) const = 0;
};

struct Stream : Object {
  static constexpr const char* noun = "stream";

  virtual mn_stream_needs_info needs(const mn_view& view, const mn_fit_options& options,
                                     Session& session) const = 0;
  /// With `ids` it trains those again.
  virtual Shared<Report> fit(const Path& folder, const Ids* ids, const mn_view& view,
                             const mn_fit_options& options, Session& session) const = 0;
  virtual Shared<Report> changed(const Path& folder, std::int64_t threads,
                                 Session& session) const = 0;
};

struct Store : Object {
  static constexpr const char* noun = "store";

  virtual mn_store_info describe() const = 0;
  virtual mn_names names() const = 0;
  virtual Shared<Fleet> load(Ids ids) const = 0;
  virtual Shared<Report> outcomes(const std::uint64_t* id) const = 0;
  virtual void predict(const mn_view& view, const mn_predict_options& options,
                       Session& session) const = 0;
  virtual void restore(Trainer& trainer, bool change_settings) const = 0;
};

/// Makes the others. It has no data, so there is nothing to run when the library loads.
struct Module {
  virtual const char* instruction_set() const = 0;
  virtual bool is_file_error(const std::exception& error) const = 0;
  virtual std::int64_t type_of_file(const Path& path) const = 0;
  virtual std::int64_t type_of_module(const Path& path) const = 0;
  virtual std::int64_t type_of_store(const Path& folder) const = 0;

  virtual Shared<Dataset> dataset() const = 0;
  virtual Shared<Fleet> fleet(std::string_view net, std::int64_t models,
                              std::span<const char* const> keys,
                              const mn_fleet_options& options) const = 0;
  virtual Shared<Fleet> load(const Path& path, const std::uint64_t* id) const = 0;
  virtual Shared<Fleet> import_model(const Path& path, const char* net,
                                     const mn_fleet_options& options) const = 0;
  virtual Shared<Trainer> trainer(Shared<Fleet> fleet, const mn_trainer_options& options) const = 0;
  virtual Shared<Stream> stream(std::string_view net, std::int64_t models,
                                const mn_stream_options& options, const Fleet* start) const = 0;
  virtual Shared<Problem> problem(std::string_view formulas) const = 0;
  virtual void derivative(const Fleet& fleet, std::int64_t position, const mn_matrix* inputs,
                          std::int64_t first, std::int64_t second, const mn_matrix* into) const = 0;
  virtual Shared<Store> store(const Path& folder) const = 0;
  virtual void classes(std::string_view loss, bool labels, const mn_matrix& logits,
                       const mn_matrix* into) const = 0;

 protected:
  ~Module() = default;
};

/// The module for this CPU and this number type.
const Module& module_for(std::int64_t type);

}  // namespace capi

// From the C interface's options to the library's, and from its reports back.
#pragma once

#include <manynets/runtime.hpp>

#include "c/session.hpp"
#include "matrices.hpp"
#include "settings.hpp"

namespace capi::inline MANYNETS_ISA {

using Net = mn::runtime::Net;

inline mn::FleetOptions fleet_options(const mn_fleet_options& options) {
  return {.seed = options.seed, .first_id = options.first_id};
}

inline mn::ColumnNames names_of(const mn_names& given_names) {
  const auto texts = [](const char* const* list, std::int64_t count) {
    std::vector<std::string> names;
    for (const char* name : given_list(list, count, "names"))
      names.emplace_back(given_text(name, "a name"));
    return names;
  };
  return {texts(given_names.inputs, given_names.input_count),
          texts(given_names.targets, given_names.target_count)};
}

/// `work`, with the library's exception for a stop turned into the session's.
template <class Work>
std::function<void()> stoppable(const Work& work) {
  return [&work] {
    try {
      work();
    } catch (const mn::Stopped&) {
      throw Session::Stopped();
    }
  };
}

/// In formulas.cpp.
mn::runtime::Loss loss_from(std::string_view name_or_formulas);
Shared<Problem> problem_from(std::string_view formulas);
template <mn::Real T>
void put_derivative(const mn::Fleet<Net, T>& fleet, Index position, const mn_matrix* inputs,
                    Index first, Index second, const mn_matrix* into);

/// What a trainer or a stream is made from.
struct Method {
  mn::runtime::Loss loss;
  mn::runtime::Optimizer optimizer;
  mn::TrainerOptions options{};
  Index count_from;
  bool is_part;

  explicit Method(const mn_trainer_options& given)
      : loss(loss_from(given_text(given.loss, "the loss"))),
        optimizer(given_text(given.optimizer, "the optimizer")),
        count_from(mn::Count(given.count_from).checked("count_from", 0, 1)),
        is_part(given.is_part != 0) {
    if (count_from == 1 && loss.summary() == mn::detail::loss_name<mn::SoftmaxCrossEntropy>()) {
      loss = mn::detail::SoftmaxFromOne{};
    }
    set(given_list(given.settings, given.setting_count, "settings"), true);
  }

  /// Only a new trainer takes the options of its loss.
  void set(std::span<const mn_setting> settings, bool is_new = false) {
    for (const mn_setting& setting : settings) {
      Assignment assignment(setting, count_from);
      if (is_new) loss.visit([&](auto& own) { assignment.offer(own); });
      optimizer.visit([&](auto& own) { assignment.offer(own); });
      assignment.offer(options);
      assignment.offer(options.schedule);
      assignment.finish("with this optimizer must be one of:");
    }
  }

  /// The library's own check would count the layers from 0.
  void check_frozen(const mn::Architecture& net) const {
    const auto depth = static_cast<double>(net.layers.size()),
               first = static_cast<double>(count_from);
    for (const double layer : options.frozen) {
      require(layer >= 0 && layer < depth && layer == std::floor(layer), "a layer in frozen",
              first + layer, "must be a whole number from ", first, " to ", first + depth - 1);
    }
  }
};

inline mn_outcome outcome_of(std::uint64_t id, const mn::Outcome& o, const char* reason) {
  return {id,
          static_cast<std::int64_t>(o.status),
          o.epochs,
          o.steps,
          o.best_epoch,
          o.loss,
          o.validation_loss,
          o.best_loss,
          reason};
}

inline void add_outcome(Report& report, std::uint64_t id, const mn::Outcome& outcome,
                        Index count_from, const mn::ColumnNames& names = {}) {
  report.outcomes.push_back(
      outcome_of(id, outcome, report.keep(outcome.flaw.words(count_from, names))));
}

/// For a `Report` or a `StreamReport`.
template <class Own>
Shared<Report> report_of(const Own& own) {
  auto report = std::make_shared<Report>();
  mn_report_info& info = report->info;
  info.seconds = own.seconds;
  info.samples = own.samples;
  info.layout = static_cast<std::int64_t>(own.plan.layout);
  info.threads = own.plan.threads;
  info.threads_per_model = own.plan.threads_per_model;
  info.sharing = static_cast<std::int64_t>(own.plan.sharing);
  info.lanes = own.plan.lanes;
  info.precision = static_cast<std::int64_t>(own.plan.precision);
  info.reason = report->keep(own.plan.reason);
  return report;
}

inline void add_histories(Report& report, const mn::Report& own) {
  for (const std::vector<mn::EpochLoss>& history : own.histories) {
    std::vector<double>& cells = report.histories.emplace_back();
    for (const auto& [loss, held_out] : history) cells.insert(cells.end(), {loss, held_out});
  }
}

/// The options of one long call, tied to its session.
template <class Options>
class Watched {
 public:
  Options options;

  Watched(Options own, Session& session) : options(std::move(own)), session_(session) {
    options.stop = &session.stop();
    options.gauge = session.callbacks().poll ? &gauge_ : nullptr;
    if constexpr (requires { options.on_epoch; }) {
      if (!session.callbacks().on_epoch) return;
      options.on_epoch = [&session](const mn::EpochEvent& event) {
        session.on_epoch(event.position, outcome_of(event.id, event.outcome, ""));
        return session.stop() ? mn::Action::Stop : mn::Action::Continue;
      };
    }
  }
  Watched(const Watched&) = delete;
  Watched& operator=(const Watched&) = delete;

  void run(const std::function<void()>& work) {
    session_.run(work, [this] { return Session::Progress{gauge_.done, gauge_.samples}; });
  }

 private:
  Session& session_;
  mn::Gauge gauge_;
};

inline mn::FitOptions fit_options(const mn_fit_options& o) {
  mn::FitOptions options{.epochs = o.epochs,
                         .batch_size = o.batch_size,
                         .shuffle = o.shuffle != 0,
                         .threads = o.threads,
                         .layout = given_choice<mn::Layout>(o.layout, "layout", MN_SAMPLES),
                         .progress = o.progress != 0,
                         .standardize = given_choice<mn::Standardize>(o.standardize, "standardize",
                                                                      MN_STANDARDIZE_AUTO),
                         .patience = o.patience,
                         .epoch_limit = o.epoch_limit,
                         .history = o.history != 0,
                         .threads_per_model = o.threads_per_model,
                         .sharing = given_choice<mn::Sharing>(o.sharing, "sharing", MN_HOGWILD),
                         .average_every = o.average_every};
  const double split[] = {static_cast<double>(o.split), o.split_amount};
  std::vector<mn_setting> all{{"split", {0, split, 2}}};
  if (o.tolerance) all.push_back({"tolerance", *o.tolerance});
  for (const mn_setting& one : given_list(o.settings, o.setting_count, "settings"))
    all.push_back(one);
  assign(options, all, "a fit takes only:");
  return options;
}

}  // namespace capi::inline MANYNETS_ISA

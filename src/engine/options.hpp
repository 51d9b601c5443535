// From the C interface's options to the library's, and from its reports back.
#pragma once

#include <manynets/runtime.hpp>

#include "c/session.hpp"
#include "matrices.hpp"

namespace capi::inline MANYNETS_ISA {

using Net = mn::runtime::Net;

inline mn::Numbers list_of(const mn_numbers& numbers, std::string_view name) {
  return given_list(numbers.list, numbers.count, name);
}

inline mn::PerModel per_model(const mn_numbers& numbers, std::string_view name) {
  if (numbers.list == nullptr && numbers.count == 0) return numbers.value;
  return list_of(numbers, name);
}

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

/// What a trainer or a stream is made from.
struct Method {
  mn::runtime::Loss loss;
  mn::runtime::Optimizer optimizer;
  mn::TrainerOptions options{};
  Index count_from;

  explicit Method(const mn_trainer_options& given)
      : loss(given_text(given.loss, "the loss")),
        optimizer(given_text(given.optimizer, "the optimizer")),
        count_from(mn::Count(given.count_from).checked("count_from", 0, 1)) {
    if (count_from == 1 && loss.summary() == mn::detail::loss_name<mn::SoftmaxCrossEntropy>()) {
      loss = mn::detail::SoftmaxFromOne{};
    }
    set(given_list(given.settings, given.setting_count, "settings"));
  }

  void set(std::span<const mn_setting> settings) {
    for (const mn_setting& setting : settings) {
      set(given_text(setting.name, "a setting's name"), setting.numbers);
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

 private:
  void set(std::string_view name, const mn_numbers& numbers) {
    using mn::detail::find_setting;
    if (name == "frozen" || name == "anchor") {
      require(numbers.list != nullptr || numbers.value == 0, name, numbers.value, "must be a list");
      const mn::Numbers given = list_of(numbers, name);
      std::vector<double> list(given.begin(), given.end());
      for (double& x : list) x -= name == "frozen" ? static_cast<double>(count_from) : 0;
      (name == "frozen" ? options.frozen : options.anchor) = list;
    } else if (name == "unit") {
      require(
          numbers.list == nullptr && (numbers.value == +MN_STEPS || numbers.value == +MN_EPOCHS),
          name, numbers.value, "must be MN_STEPS or MN_EPOCHS, for all models");
      options.schedule.unit = numbers.value == +MN_STEPS ? mn::Unit::Steps : mn::Unit::Epochs;
    } else {
      std::string names;
      auto* field = optimizer.visit([&](auto& own) { return find_setting(own, name, names); });
      if (!field) field = find_setting(options, name, names);
      if (!field) field = find_setting(options.schedule, name, names);
      require(field != nullptr, "a setting's name", mn::detail::in_quotes(name),
              "with this optimizer must be one of:", names, " frozen anchor unit");
      *field = per_model(numbers, name);
    }
  }
};

inline mn::Split split_of(const mn_fit_options& options) {
  const auto count = [&] {
    const double x = options.split_amount;
    require(std::abs(x) <= static_cast<double>(mn::Count::largest) && x == std::floor(x),
            "the split's count", x, "must be a whole number of at most ", mn::Count::largest);
    return static_cast<Index>(x);
  };
  switch (given_choice<int>(options.split, "split", MN_SPLIT_BOOTSTRAP)) {
    case MN_SPLIT_LAST:
      return mn::Split::last(options.split_amount);
    case MN_SPLIT_LAST_SAMPLES:
      return mn::Split::last_samples(count());
    case MN_SPLIT_FOLDS:
      return mn::Split::folds(count());
    case MN_SPLIT_BOOTSTRAP:
      return mn::Split::bootstrap();
    default:
      return {};
  }
}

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
                        Index count_from) {
  report.outcomes.push_back(outcome_of(id, outcome, report.keep(outcome.flaw.words(count_from))));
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
  info.reason = report->keep(own.plan.reason);
  return report;
}

/// The options of one fit, tied to its session.
class Fit {
 public:
  Fit(const mn_fit_options& o, Session& session)
      : session_(session),
        options_{.epochs = o.epochs,
                 .batch_size = o.batch_size,
                 .shuffle = o.shuffle != 0,
                 .threads = o.threads,
                 .layout = given_choice<mn::Layout>(o.layout, "layout", MN_SAMPLES),
                 .progress = o.progress != 0,
                 .standardize = given_choice<mn::Standardize>(o.standardize, "standardize",
                                                              MN_STANDARDIZE_AUTO),
                 .split = split_of(o),
                 .patience = o.patience,
                 .epoch_limit = o.epoch_limit,
                 .history = o.history != 0,
                 .stop = &session.stop(),
                 .threads_per_model = o.threads_per_model,
                 .sharing = given_choice<mn::Sharing>(o.sharing, "sharing", MN_HOGWILD),
                 .average_every = o.average_every,
                 .gauge = session.callbacks().poll ? &gauge_ : nullptr} {
    if (o.tolerance) options_.tolerance = per_model(*o.tolerance, "tolerance");
    if (!session.callbacks().on_epoch) return;
    options_.on_epoch = [&session](const mn::EpochEvent& event) {
      session.on_epoch(event.position, outcome_of(event.id, event.outcome, ""));
      return session.stop() ? mn::Action::Stop : mn::Action::Continue;
    };
  }
  Fit(const Fit&) = delete;
  Fit& operator=(const Fit&) = delete;

  const mn::FitOptions& options() const { return options_; }

  void run(const std::function<void()>& work) {
    session_.run(work, [this] { return Session::Progress{gauge_.done, gauge_.samples}; });
  }

 private:
  Session& session_;
  mn::detail::Gauge gauge_;
  mn::FitOptions options_;
};

}  // namespace capi::inline MANYNETS_ISA

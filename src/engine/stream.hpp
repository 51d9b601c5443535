// Streams, and the stores that they fill.
#pragma once

#include <manynets/scale.hpp>
#include <stdexcept>

#include "trainer.hpp"

namespace capi::inline MANYNETS_ISA {

template <mn::Real T>
class StreamOf final : public Stream {
 public:
  StreamOf(std::string_view net, Index models, const mn_stream_options& o, const Fleet* start)
      : net_(net),
        models_(models),
        method_(completed(o.trainer, MN_TRAINER_OPTIONS_INIT)),
        options_{.fleet = fleet_options(completed(o.fleet, MN_FLEET_OPTIONS_INIT)),
                 .trainer = method_.options,
                 .chunk_size = o.chunk_size,
                 .keep_state = o.keep_state != 0,
                 .memory_mb = o.memory_mb,
                 .shard = {o.shard_index, o.shard_count},
                 .loaders = o.loaders,
                 .record_data = o.record_data != 0} {
    const auto notes =
        given_list(o.notes, 2 * mn::Count(o.note_count).checked("note_count"), "notes");
    for (std::size_t i = 0; i < notes.size(); i += 2) {
      options_.notes[&given(notes[i], "a note's key")] = &given(notes[i + 1], "a note's value");
    }
    if (o.input_mask) {
      options_.input_mask = copy_of<Eigen::MatrixXf>(given_matrix(o.input_mask, "input_mask"));
    }
    if (o.names) options_.names = names_of(*o.names);
    if (start) {
      const auto& fleet = FleetOf<T>::of(*start, "start_from");
      require(fleet.size() == 1, "the number of models in start_from", fleet.size(), "must be 1");
      start_ = fleet;
    }
    method_.check_frozen(net_.architecture());
    with([](std::uint64_t /*id*/) { return mn::ModelData<T>{}; });  // which checks the rest
  }

  mn_stream_needs_info needs(const mn_view& view, const mn_fit_options& options,
                             Session& session) const override {
    const Own stream = with(loader_of<T>(session));
    Watched call(fit_options(options), session);
    mn::StreamNeeds needs;
    call.run([&] {
      needs = with_view<T>(view, [&](const auto& cut) { return stream.needs(call.options, cut); });
    });
    // Tables that were not loaded count as empty. MN_STOPPED is for predictions and measurements.
    if (session.stop()) throw std::runtime_error("manynets: the call was stopped");
    return {sizeof(mn_stream_needs_info), needs.memory_bytes, needs.disk_bytes, needs.chunk_size,
            needs.models_at_once};
  }

  Shared<Report> fit(const Path& folder, const Ids* ids, const mn_view& view,
                     const mn_fit_options& options, Session& session) const override {
    const Own stream = with(loader_of<T>(session));
    Watched call(fit_options(options), session);
    mn::StreamReport result{.interrupted = true};
    call.run([&] {
      result = with_view<T>(view, [&](const auto& cut) {
        return ids ? stream.retrain(folder, {ids->begin(), ids->end()}, call.options, cut)
                   : stream.fit(folder, call.options, cut);
      });
    });

    const Shared<Report> report = report_of(result);
    report->info.trained = result.trained;
    report->info.kept = result.kept;
    report->info.repaired = result.repaired;
    report->info.failed = result.failed;
    report->info.interrupted = result.interrupted;
    report->info.unchecked = result.unchecked;
    for (const mn::LoadError& error : result.load_errors) {
      report->outcomes.push_back(
          outcome_of(error.id, {.status = mn::Status::LoadFailed}, report->keep(error.message)));
    }
    for (std::size_t i = 0; const mn::LoadError& error : result.training_errors) {
      const mn::Outcome& outcome = result.outcomes[i++];
      report->outcomes.push_back(outcome_of(
          error.id, outcome,
          report->keep(outcome.flaw ? outcome.flaw.words(method_.count_from) : error.message)));
    }
    report->info.warning = report->keep(warning_of_stream(result, report->outcomes));
    return report;
  }

  Shared<Report> changed(const Path& folder, std::int64_t threads,
                         Session& session) const override {
    const Own stream = with(loader_of<T>(session));
    auto report = std::make_shared<Report>();
    mn::Gauge gauge;
    const auto on_chunk = [&](Index models) {
      gauge.advance(static_cast<double>(models), static_cast<double>(models_), 0);
    };
    std::vector<std::uint64_t> ids;
    session.run(stoppable([&] {
                  ids =
                      mn::detail::certain(mn::detail::StreamAccess::compare(
                                              stream, folder, {threads, &session.stop()}, on_chunk),
                                          folder);
                }),
                [&] { return Session::Progress{gauge.done, 0}; });
    for (const std::uint64_t id : ids) add_outcome(*report, id, {}, 0);
    report->info.interrupted = session.stop();
    return report;
  }

 private:
  using Own = mn::Stream<Net, T, mn::runtime::Loss, mn::runtime::Optimizer>;

  MANYNETS_NOINLINE Own with(mn::Loader<T> load) const {
    Own stream(models_, net_, std::move(load), method_.loss, method_.optimizer, options_);
    if (start_) stream.start_from((*start_)[0]);
    return stream;
  }

  Net net_;
  Index models_;
  Method method_;
  mn::StreamOptions options_;
  std::optional<mn::Fleet<Net, T>> start_;
};

template <mn::Real T>
class StoreOf final : public Store {
 public:
  explicit StoreOf(const Path& folder) : own_(folder), summary_(own_.architecture().summary()) {}

  mn_store_info describe() const override {
    return {sizeof(mn_store_info), summary_.c_str(), type_of<T>, own_.size(), own_.written()};
  }

  mn_names names() const override {
    const mn::ColumnNames names = own_.names();
    return names_.hold(names.inputs, names.targets);
  }

  Shared<Fleet> load(Ids ids) const override {
    return FleetOf<T>::make(own_.load({ids.begin(), ids.end()}));
  }

  Shared<Report> outcomes(const std::uint64_t* id) const override {
    auto report = std::make_shared<Report>();
    if (id) {
      add_outcome(*report, *id, own_.outcome(*id), 0);
      return report;
    }
    own_.for_each([&](const auto& fleet, const auto& outcomes) {
      for (Index k = 0; k < fleet.size(); ++k)
        add_outcome(*report, fleet[k].id(), outcomes[to_size(k)], 0);
    });
    return report;
  }

  void predict(const mn_view& view, const mn_predict_options& options,
               Session& session) const override {
    const mn::Loader<T> load = loader_of<T>(session);
    require(session.callbacks().take != nullptr, "the callback take", "null", "must be given");
    require(options.dropout == 0 && !options.states, "dropout or states", "given",
            "a store's predictions take neither");
    const auto models = static_cast<double>(own_.written());
    mn::Gauge gauge;
    const auto take = [&](std::uint64_t id, const mn::detail::Matrix<T>& predictions) {
      session.take(id, pointing_at(predictions));
      gauge.advance(1, models, predictions.rows());
    };
    session.run(
        [&] {
          with_view<T>(view, [&](const auto& cut) {
            own_.predict(load, take, {options.threads, options.memory_mb}, cut);
          });
        },
        [&] { return Session::Progress{gauge.done, gauge.samples}; });
  }

  void restore(Trainer& trainer, bool change_settings) const override {
    own_.restore(same_type<TrainerOf<T>, T>(trainer, "the trainer's fleet").own, {change_settings});
  }

 private:
  mn::Store<Net, T> own_;
  std::string summary_;
  mutable Names names_;
};

}  // namespace capi::inline MANYNETS_ISA

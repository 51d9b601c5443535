// All that rests on formulas and on a net's derivatives, for one instruction set.

#include <manynets/equations/polish.hpp>
#include <manynets/runtime/traced_equations.hpp>
#include <manynets/runtime/traced_loss.hpp>

#include "control.hpp"
#include "trainer.hpp"

namespace capi::inline MANYNETS_ISA {
namespace {

namespace traced = mn::detail::traced;

/// Returns `body(object)`, with the object as an `Own` of its number type.
template <template <class> class Own, class X, class Body>
auto with_own(X& object, const Body& body) {
  using Floats = std::conditional_t<std::is_const_v<X>, const Own<float>, Own<float>>;
  using Doubles = std::conditional_t<std::is_const_v<X>, const Own<double>, Own<double>>;
  auto* floats = dynamic_cast<Floats*>(&object);
  return floats ? body(*floats) : body(static_cast<Doubles&>(object));
}

class ProblemOf final : public Problem {
 public:
  explicit ProblemOf(std::string_view formulas) : text_(formulas), stated_(formulas) {
    if (!stated_.has("terms")) control_.emplace(stated_);
  }

  Shared<Report> fit(Trainer& trainer, const mn_fit_options& options,
                     Session& session) const override {
    require(!options.states && options.validation == 0, "states or validation", "given",
            "equations take neither");
    return with_own<TrainerOf>(trainer, [&](auto& t) {
      return t.fit_by(options, session, [&](mn::FitOptions all) {
        if (all.layout == mn::Layout::Auto) all.layout = mn::Layout::Samples;
        return t.own.fit(equations(t.own.fleet().architecture()), all);
      });
    });
  }

  void measure(Trainer& trainer, std::int64_t threads, const mn_matrix* losses,
               mn_matrix* gradients, Session& session) const override {
    with_own<TrainerOf>(trainer, [&](auto& t) {
      given_matrix(losses, "losses", t.own.fleet().size(), 1);
      const traced::TracedEquations all = equations(t.own.fleet().architecture());
      const mn::StepOptions options{threads, &session.stop()};
      session.run_to_end(
          HUGE_VAL, stoppable([&] {
            put(gradients ? t.own.backward(all, options) : t.own.evaluate(all, options), losses);
          }));
      if (gradients) *gradients = pointing_at(t.own.gradients());
    });
  }

  Shared<Report> polish(Fleet& fleet, std::span<const mn_setting> settings,
                        Session& session) const override {
    Watched call(mn::PolishOptions{}, session);
    assign(call.options, settings, "polish takes only:");
    mn::Report result;
    with_own<FleetOf>(fleet, [&](auto& f) {
      call.run([&] { result = mn::polish(f.own, equations(f.own.architecture()), call.options); });
    });
    const Shared<Report> report = report_of(result);
    std::vector<mn_outcome> failures;
    for (Index k = 0; const mn::Outcome& outcome : result.outcomes) {
      std::uint64_t id = 0;
      fleet.models(k++, 1, &id, nullptr, nullptr);
      add_outcome(*report, id, outcome, 0);
      if (outcome.status >= mn::Status::Diverged) failures.push_back(report->outcomes.back());
    }
    report->info.interrupted = result.count(mn::Status::Interrupted) > 0;
    report->info.warning =
        report->keep(warning_of_fit(failures, {}, 0, std::ssize(result.outcomes)));
    add_histories(*report, result);
    return report;
  }

  Shared<Fleet> solve(const Fleet* start, const mn_solve_options& options,
                      Session& session) const override {
    const mn_fleet_options own{sizeof own, MN_DOUBLE, options.seed, 0};
    const Shared<Fleet> fleet =
        start ? start->append({})
              : module_for(MN_DOUBLE).fleet(control().first_net(), control().models(), {}, own);
    fleet->set_remark(text_ + with_own<FleetOf>(*fleet, [&](auto& f) {
                        return control().solve(f.own, start == nullptr, options, session);
                      }));
    return fleet->append({});  // a copy, which describes the nets as they have grown
  }

  void read(const Solved& solved, const mn_matrix* points) const override {
    with_own<FleetOf>(solved.fleet, [&](auto& f) { control().read(f.own, solved, points); });
  }
  void simulate(const Solved& solved, const mn_matrix* starts, const mn_numbers& times,
                Session& session) const override {
    with_own<FleetOf>(solved.fleet,
                      [&](auto& f) { control().simulate(f.own, solved, starts, times, session); });
  }
  bool settle(const Solved& solved, Session& session) const override {
    return with_own<FleetOf>(solved.fleet,
                             [&](auto& f) { return control().settle(f.own, solved, session); });
  }

 private:
  traced::TracedEquations equations(const mn::Architecture& net) const {
    require(!control_, "the problem", "a control problem", "this call takes equations");
    return {stated_, net};
  }

  const ControlProblem& control() const {
    if (!control_) refuse("the problem", "equations", "this call takes a control problem");
    return *control_;
  }

  std::string text_;
  traced::Statement stated_;
  std::optional<ControlProblem> control_;
};

}  // namespace

mn::runtime::Loss loss_from(std::string_view name_or_formulas) {
  return name_or_formulas.starts_with("formulas") ? traced::loss_of(name_or_formulas)
                                                  : mn::runtime::Loss(name_or_formulas);
}

Shared<Problem> problem_from(std::string_view formulas) {
  return std::make_shared<ProblemOf>(formulas);
}

template <mn::Real T>
void put_derivative(const mn::Fleet<Net, T>& fleet, Index position, const mn_matrix* inputs,
                    Index first, Index second, const mn_matrix* into) {
  const auto points = copy_of<RowMatrix<T>>(given_matrix(inputs, "inputs"));
  put(fleet[position].derivative(points, first, second), into);
}
MANYNETS_INSTANCE(put_derivative<float>)
MANYNETS_INSTANCE(put_derivative<double>)

}  // namespace capi::inline MANYNETS_ISA

// Random sequences of public calls, with the four promises checked after each. A fleet gets every
// call with threads, interruptions and restarts from checkpoints. Each of its models has a twin,
// alone in a fleet, that gets the same calls undisturbed.
#include <manynets/io.hpp>

#include "io/scratch.hpp"
#include "support/described.hpp"

namespace {

/// The squared error, until its fuse has burnt down.
struct Brittle {
  std::atomic<long>* fuse;

  template <class V>
  V operator()(const V& output, const V& target) const {
    if (--*fuse == 0) throw std::runtime_error("brittle");
    return mn::Mse{}(output, target);
  }
};

template <class Net>
struct Party {
  DescribedFleet<float> fleet;
  mn::Trainer<mn::runtime::Net, float, Brittle, mn::Adam> trainer;

  Party(Index models, Index first_id, const mn::TrainerOptions& options, std::atomic<long>* fuse)
      : fleet(described_fleet<Net, float>(models, first_id)),
        trainer(fleet, {fuse}, {.learning_rate = 0.05}, options) {}

  template <class Use>
  static auto with(const Examples& tables, const Use& use) {
    const auto data = dataset<float>(tables);
    if constexpr (Net::recurrent) {
      return use(mn::sequences(data, {.targets = mn::Targets::Every}));
    } else {
      return use(data);
    }
  }

  mn::Report fit(const Examples& tables, const mn::FitOptions& options) {
    return with(tables, [&](const auto& data) { return trainer.fit(data, options); });
  }
  VectorXd evaluate(const Examples& tables) const {
    return with(tables, [&](const auto& data) { return trainer.evaluate(data); });
  }
  VectorXd backward(const Examples& tables) {
    return with(tables, [&](const auto& data) { return trainer.backward(data); });
  }

  MatrixXd predictions(Index k) const { return wide(fleet[k].predict(noise(3, 3, 9))); }

  /// What model k predicts, and what it would train on from.
  MatrixXd behaviour(Index k) const {
    const MatrixXd predictions = this->predictions(k);
    MatrixXd all(predictions.size() + fleet.parameter_count(), 1);
    all << predictions.reshaped().array() + 0, wide(trainer.moments(1).row(k).transpose());
    return all;
  }
};

template <class Net>
class Game {
 public:
  explicit Game(Index seed) : random_(static_cast<std::uint64_t>(seed)) {
    models_ = one_of<Index>({1, 3, mn::Pack<float>::lanes + 1});
    if (chance(2)) options_.schedule = {.plateau_factor = 0.5, .plateau_patience = 1};
    if (chance(2)) options_.schedule.cosine = 300;
    if (chance(2)) options_.clip_norm = 0.5;
    main_ = std::make_unique<Party<Net>>(models_, 0, options_, &fuse_);
    for (Index k = 0; k < models_; ++k) {
      twins_.push_back(std::make_unique<Party<Net>>(1, k, options_, &fuse_));
    }
    new_data();
  }

  void play(int calls) {
    using Move = void (Game::*)();
    const std::pair<const char*, Move> moves[] = {
        {"fit", &Game::fit},           {"fit", &Game::fit},
        {"fit", &Game::fit},           {"disturbed fit", &Game::disturbed_fit},
        {"new data", &Game::new_data}, {"reset", &Game::reset},
        {"evaluate", &Game::evaluate}, {"own step", &Game::own_step},
        {"restart", &Game::restart},   {"misuse", &Game::misuse},
        {"edit", &Game::edit},         {"freeze", &Game::freeze}};
    std::string story;
    for (int call = 0; call < calls; ++call) {
      const auto& [name, move] = moves[random_.below(std::ssize(moves))];
      story += std::string(name) + "; ";
      CAPTURE(story, models_);
      before_.clear();
      for (Index k = 0; k < models_; ++k) {
        before_.emplace_back(main_->trainer.outcome(k), main_->behaviour(k));
      }
      (this->*move)();

      volatile float tiny = std::numeric_limits<float>::min();
      REQUIRE(tiny / 4 > 0);
      const MatrixXd all = standing(main_->trainer);
      for (Index k = 0; k < models_; ++k) {
        CAPTURE(k);
        REQUIRE(same_bits(all.row(k), standing(twin(k).trainer)));
        REQUIRE(same_bits(main_->behaviour(k), twin(k).behaviour(0)));
        REQUIRE(main_->fleet[k].parameters().allFinite());
        const bool failed = main_->fleet[k].failed();
        REQUIRE(failed == main_->predictions(k).hasNaN());
        REQUIRE(!(failed && main_->trainer.outcome(k).steps > 0));
      }
    }
  }

 private:
  bool chance(Index one_in) { return random_.below(one_in) == 0; }
  template <class X>
  X one_of(std::initializer_list<X> choices) {
    return choices.begin()[random_.below(std::ssize(choices))];
  }
  Party<Net>& twin(Index k) { return *nth(twins_, k); }
  Examples table(Index k) const { return {nth(tables_, k)}; }

  void new_data() {
    tables_.clear();
    const double size = one_of({1.0, 1.0, 30.0, 1e-3});
    for (Index k = 0; k < models_; ++k) {
      const Index rows = one_of<Index>({0, 1, 19, 24, 24, 36, 45, 160});
      Example& made = tables_.emplace_back(example(rows, random_.below(1000)));
      made.y = (made.y + noise(rows, 2, k)) * size;
      if (rows == 0 || !chance(3)) continue;
      const Index row = random_.below(rows), fault = random_.below(4);
      if (fault == 0) made.x(row, 1) = missing;
      if (fault == 1) made.y.setConstant(missing);
      if (fault == 2) made.y(row, 0) = 1e30;
      if (fault == 3) made.y(row, 1) = missing;
    }
  }

  mn::FitOptions any_options() {
    using enum mn::Standardize;
    mn::FitOptions options{
        .epochs = one_of({0, 1, 2, 5}),
        .batch_size = one_of({1, 4, 70}),
        .shuffle = chance(2),
        .threads = 1,
        .layout = one_of({Layout::Models, Layout::Samples}),
        .standardize = one_of({None, Auto, Auto, Inputs, InputsAndTargets}),
        .split = one_of({mn::Split{}, mn::Split::last_samples(1), mn::Split::last_samples(1),
                         mn::Split::folds(3), mn::Split::bootstrap()})};
    if (options.split.validates()) options.patience = one_of({0, 2, 99});
    if (chance(6)) options.tolerance = 0.3;
    return options;
  }

  /// The table's last sample alone.
  Examples held_out(Index k) const {
    const Example& all = nth(tables_, k);
    const Index rows = Net::recurrent ? static_cast<Index>(all.options.lengths.end()[-1]) : 1;
    return {all.rows(all.x.rows() - rows, rows)};
  }

  void fit() {
    mn::FitOptions options = any_options();
    for (Index k = 0; k < models_; ++k) twin(k).fit(table(k), options);
    options.threads = one_of({1, 3});
    const mn::Report report = main_->fit(tables_, options);

    for (Index k = 0; k < models_; ++k) {
      CAPTURE(k, Index{options.epochs}, Index{options.patience}, report[k].status);
      const auto& [earlier, behaviour] = nth(before_, k);
      const bool had_none = report[k].steps == 0 && report[k].status != Status::Finished;
      if (had_none) REQUIRE((main_->fleet[k].failed() || options.epochs == 0 || edited_[k]));
      if (report[k].epochs == earlier.epochs) {
        // Only a standardisation may have changed it.
        const bool rescaled =
            options.standardize != mn::Standardize::None && main_->fleet[k].standardized();
        REQUIRE((had_none || rescaled || same_bits(main_->behaviour(k), behaviour)));
      } else if (options.patience > 0 && options.split == mn::Split::last_samples(1)) {
        const double loss = twin(k).evaluate(held_out(k))[0];
        if (!std::isnan(loss)) REQUIRE_THAT(report[k].best_loss, WithinRel(loss, 1e-4));
      }
    }
  }

  /// It is stopped, or its loss throws, or it is killed after a checkpoint. Then it is repeated.
  void disturbed_fit() {
    mn::FitOptions options = any_options();
    options.epochs = 1000;
    for (const auto& [outcome, behaviour] : before_) {
      options.epoch_limit = std::max<Index>(options.epoch_limit, outcome.epochs + 2);
    }
    for (Index k = 0; k < models_; ++k) twin(k).fit(table(k), options);

    options.threads = one_of({1, 3});
    const Index way = random_.below(3);
    Index events = 1 + random_.below(2 * models_);
    mn::FitOptions disturbed = options;
    disturbed.on_epoch = [&](const mn::EpochEvent&) {
      if (--events != 0) return mn::Action::Continue;
      if (way == 0) mn::save_checkpoint(main_->trainer, folder_ / "run");
      return way == 1 ? mn::Action::Stop : mn::Action::Continue;
    };
    if (way == 2) fuse_ = 1 + random_.below(40 * models_);
    try {
      main_->fit(tables_, disturbed);
    } catch (const std::runtime_error& error) {
      REQUIRE(error.what() == std::string("brittle"));
    }
    fuse_ = -1;
    if (way == 0 && events <= 0) load_afresh();
    main_->fit(tables_, options);
  }

  void reset() {
    const Index only = chance(2) ? random_.below(models_) : -1;
    only < 0 ? main_->trainer.reset() : main_->trainer.reset(only);
    for (Index k = 0; k < models_; ++k) {
      if (only < 0 || k == only) twin(k).trainer.reset();
    }
  }

  void evaluate() {
    const VectorXd losses = main_->evaluate(tables_);
    for (Index k = 0; k < models_; ++k) {
      REQUIRE(same_bits(losses.row(k), twin(k).evaluate(table(k))));
      REQUIRE(same_bits(main_->behaviour(k), nth(before_, k).second));
    }
  }

  void own_step() {
    if (chance(2)) fuse_ = 1 + random_.below(models_);
    try {
      main_->backward(tables_);
    } catch (const std::runtime_error&) {
      fuse_ = -1;
      CHECK_REFUSED("calls of backward", main_->trainer.update());
      return;
    }
    fuse_ = -1;
    main_->trainer.update();
    for (Index k = 0; k < models_; ++k) {
      twin(k).backward(table(k));
      twin(k).trainer.update();
      const mn::Outcome& outcome = main_->trainer.outcome(k);
      const bool stepped = outcome.steps > nth(before_, k).first.steps;
      REQUIRE((stepped ? outcome.best_epoch == 0
                       : main_->fleet[k].failed() ||
                             same_bits(main_->behaviour(k), nth(before_, k).second)));
    }
  }

  void load_afresh() {
    main_ = std::make_unique<Party<Net>>(models_, 50, options_, &fuse_);
    mn::load_checkpoint(main_->trainer, folder_ / "run");
  }

  void restart() {
    mn::save_checkpoint(main_->trainer, folder_ / "run");
    load_afresh();
  }

  void misuse() {
    mn::save_checkpoint(main_->trainer, folder_ / "before");
    mn::FitOptions options = any_options();
    Examples tables = tables_;
    const Index way = random_.below(3);
    if (way == 0) tables.push_back(example(5, 1));
    if (way == 1) options.tolerance = missing;
    if (way == 2) options.threads_per_model = -1;
    REQUIRE_THROWS_AS(main_->fit(tables, options), mn::UsageError);
    mn::save_checkpoint(main_->trainer, folder_ / "after");
    REQUIRE((scratch::read(folder_ / "after") == scratch::read(folder_ / "before")));
  }

  void edit() {
    const Index k = random_.below(models_);
    main_->fleet[k].parameters()[2] += 0.25F;
    twin(k).fleet[0].parameters()[2] += 0.25F;
    edited_[k] = true;
  }

  /// A checkpoint from before this is then of other settings.
  void freeze() {
    mn::save_checkpoint(main_->trainer, folder_ / "run");
    options_.frozen = options_.frozen.empty() ? mn::Numbers{random_.below(2)} : mn::Numbers{};
    main_ = std::make_unique<Party<Net>>(models_, 50, options_, &fuse_);
    REQUIRE_THROWS_AS(mn::load_checkpoint(main_->trainer, folder_ / "run"), mn::UsageError);
    mn::load_checkpoint(main_->trainer, folder_ / "run", {.change_settings = true});
    for (Index k = 0; k < models_; ++k) twin(k).trainer.options().frozen = options_.frozen;
  }

  mn::Random random_;
  Index models_ = 0;
  mn::TrainerOptions options_;
  std::atomic<long> fuse_ = -1;
  scratch::Folder folder_;
  Examples tables_;
  std::map<Index, bool> edited_;
  std::unique_ptr<Party<Net>> main_;
  std::vector<std::unique_ptr<Party<Net>>> twins_;
  std::vector<std::pair<mn::Outcome, MatrixXd>> before_;
};

template <class Net>
void play_games() {
  const char* more = std::getenv("MANYNETS_TEST_GAMES");
  const Index seed = GENERATE_COPY(range<Index>(0, more ? std::stol(more) : 40));
  CAPTURE(seed);
  Game<Net>(seed).play(25);
}

TEST_CASE("Any sequence of calls on rows keeps the promises") {
  play_games<mn::Sequential<3, mn::Dense<5, mn::Tanh>, mn::Dense<2>>>();
}

TEST_CASE("Any sequence of calls on sequences keeps the promises") {
  play_games<mn::Sequential<3, mn::Rnn<3>, mn::Dense<2>>>();
}

}  // namespace

#include "forecast/models/pool.hpp"

#include <manynets/core/random.hpp>

#include <numbers>

#include "forecast/models/history.hpp"
#include "forecast/models/uncertainty.hpp"
#include "forecast/models/window.hpp"
#include "forecast/work.hpp"

namespace forecast {
namespace {

/// In each fleet that reads the past: with and without dividing, on recent and on older windows.
constexpr std::size_t kinds = 4;
constexpr std::size_t most_samples = 40'000, most_values = 8'000'000;

std::size_t span_of(const Shape& shape) {
  return std::max(shape.reach, std::min<std::size_t>(shape.season, 56));
}

/// Up to `most` steps from [first, end), drawn without repeats, rising.
Origins draw(const Series& series, std::size_t first, std::size_t end, std::size_t most,
             manynets::Random random) {
  Origins steps;
  for (std::size_t t = first; t < end; ++t) {
    if (known(series.scaled()[t])) steps.push_back(t);
  }
  Origins drawn;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (random.uniform() * static_cast<double>(steps.size() - i) <
        static_cast<double>(most - drawn.size()))
      drawn.push_back(steps[i]);
  }
  return drawn;
}

std::size_t share_of(std::span<const Member> members, std::size_t width) {
  return std::min(most_samples, most_values / width) / members.size() + 1;
}

void append(Rows& all, const Rows& more) {
  all.width = more.width;
  all.count += more.count;
  all.values.insert(all.values.end(), more.values.begin(), more.values.end());
}

Rows mean_answer(const Nets& nets, std::size_t count, const Rows& inputs) {
  Rows mean(inputs.count, 1);
  for (std::size_t slot = 0; slot < count; ++slot) {
    const Rows answers = nets.predict(std::array{Slot{slot}}, {&inputs, 1})[0];
    for (std::size_t i = 0; i < inputs.count; ++i)
      mean.values[i] += answers.values[i] / static_cast<float>(count);
  }
  return mean;
}

}  // namespace

PoolShape PoolShape::of(const Input& input, const Shape& shape, bool with_effects) {
  PoolShape own{.identities = Identities::of(input)};
  std::size_t longest = 1;
  std::vector<float> targets;
  for (const Source& source : input.sources) longest = std::max(longest, source.span.steps);
  for (const std::size_t k : spread(0, input.history.series.size(), 1024)) {
    const csv::Series& series = input.history.series[k];
    for (const std::size_t row : spread(0, series.times.size(), 16))
      targets.push_back(series.values[row * input.history.width]);
  }
  for (const std::size_t times : {2U, 4U, 6U})
    own.lookbacks.push_back(std::min(
        {std::max<std::size_t>(span_of(shape), 4) * times, longest, 60 * std::size_t{times}}));
  // Few rows cannot fill wide nets, and very many rows would take long through them.
  const bool few_rows = input.known_rows() < 1000, many_rows = input.known_rows() > 1'000'000;
  own.width = few_rows ? 24 : shape.reach > 32 ? 128 : 64;
  if (with_effects && input.features() > own.identities.constant.size()) {
    own.effect_nets = many_rows ? 2 : 6;
    own.effect_width = few_rows || many_rows ? 32 : 64;
  }
  for (const Cycle& cycle : input.calendar().cycles()) {
    if (2 * cycle.steps <= static_cast<double>(longest)) own.cycles.push_back(cycle.slots);
  }
  Mean size;
  for (const float value : targets) size.add(std::abs(value));
  own.never_negative = std::ranges::none_of(targets, [](float x) { return x < 0; });
  own.level = Scale::fit(targets, shape.metric == Metric::Rmse ? 0 : size.value_or(0) / 20);
  return own;
}

Pool::Pool(PoolShape& own, const Shape& shape, const Input& input, const Settings& settings,
           const Maker& maker)
    : own_(own), shape_(shape), input_(input), settings_(settings) {
  const std::size_t known_of = own.identities.width() + 4 * own.cycles.size();
  const auto make = [&](const std::string& name, std::size_t count, Design design) {
    design.pooled = true;
    return maker("pooled-" + name + ".safetensors", design, count);
  };
  for (const std::size_t lookback : own.lookbacks) {
    past_.push_back(make(
        std::to_string(past_.size() + 1), kinds,
        {.inputs = lookback + Past::facts + known_of, .width = own.width, .outputs = shape.reach}));
  }
  if (own.effect_nets > 0) {
    effects_ = make("features", own.effect_nets,
                    {.inputs = 3 * input.features() + own.identities.width(),
                     .width = own.effect_width,
                     .outputs = 1});
  }
  new_series_ = make("new", new_series_nets,
                     {.inputs = 1 + input.features() + known_of, .width = 16, .outputs = 1});
}

Pool::Pool(const Pool& other)
    : own_(other.own_), shape_(other.shape_), input_(other.input_), settings_(other.settings_) {
  const auto copy = [](const std::shared_ptr<Nets>& nets) {
    return nets ? std::make_shared<Nets>(*nets) : nullptr;
  };
  std::ranges::transform(other.past_, std::back_inserter(past_), copy);
  effects_ = copy(other.effects_);
  new_series_ = copy(other.new_series_);
}

std::size_t Pool::epochs(Stage stage) const {
  return ((stage == Stage::BeforeCut ? 3 : 5) * settings_.epochs + 7) / 8;
}

/// A small table gets smaller batches, and so still enough updates.
Lesson Pool::lesson(std::size_t rows, std::size_t epochs, double decay) const {
  return {.epochs = epochs,
          .batch = std::clamp<std::size_t>(rows / 1600 * 16, 32, 256),
          .learning_rate = 5e-3,
          .weight_decay = decay,
          .squared = shape_.metric == Metric::Rmse,
          .clip_norm = 1};
}

/// Two harmonics of each cycle. A series on another calendar has zeros.
float* Pool::write_calendar(const Calendar& calendar, std::int64_t time, float* out) const {
  if (own_.cycles.empty()) return out;
  const std::vector<Cycle> cycles = calendar.cycles();
  for (const std::size_t slots : own_.cycles) {
    const auto cycle = std::ranges::find(cycles, slots, &Cycle::slots);
    if (cycle == cycles.end()) {
      out = std::fill_n(out, 4, 0.0F);
      continue;
    }
    const float angle = 2 * std::numbers::pi_v<float> *
                        static_cast<float>(calendar.slot(*cycle, time)) / static_cast<float>(slots);
    const float x = std::cos(angle), y = std::sin(angle);
    out = std::ranges::copy(std::array{x, y, x * x - y * y, 2 * x * y}, out).out;
  }
  return out;
}

/// The step's features, the last step's, their recent average, and the series' identity.
Rows Pool::effect_inputs(const Member& member, std::span<const std::size_t> steps) const {
  const Rows& features = member.series->features();
  Rows inputs(steps.size(), 3 * features.width + member.code.size());
  std::vector<float> recent(features.width);
  for (std::size_t i = 0, t = 0; i < steps.size(); ++i) {
    for (; t < steps[i]; ++t) {
      for (std::size_t f = 0; f < features.width; ++f)
        recent[f] += 0.2F * (features[t][f] - recent[f]);
    }
    auto out = std::ranges::copy(features[t], inputs[i].begin()).out;
    out = std::ranges::copy(features[t > 0 ? t - 1 : 0], out).out;
    std::ranges::copy(member.code, std::ranges::copy(recent, out).out);
  }
  return inputs;
}

void Pool::learn_effects(std::span<const Member> members, Stage stage) {
  if (!effects_) return;
  std::vector<std::vector<float>> left(members.size());
  in_parallel(settings_, members.size(),
              [&](std::size_t k) { left[k] = members[k].series->unexplained(stage); });
  const std::size_t share = share_of(members, 3 * input_.features() + own_.identities.width());
  in_parallel(settings_, own_.effect_nets, [&](std::size_t slot) {
    Samples all;
    for (std::size_t k = 0; k < members.size(); ++k) {
      const Origins steps = draw(*members[k].series, 0, left[k].size(), share,
                                 manynets::Random(settings_.seed, slot, k, left[k].size()));
      append(all.inputs, effect_inputs(members[k], steps));
      for (const std::size_t t : steps) all.targets.values.push_back(left[k][t]);
    }
    all.targets.count = all.inputs.count;
    all.targets.width = 1;
    // Series often share their features, as a chain's prices, and the nets would know each date by
    // them. Noise as large as a feature's own spread keeps the nets smooth.
    manynets::Random random(settings_.seed, slot);
    for (std::size_t i = 0; i < all.inputs.count; ++i) {
      for (float& feature : all.inputs[i].first(3 * input_.features()))
        feature += static_cast<float>(std::numbers::sqrt3 * (2 * random.uniform() - 1));
    }
    effects_->fit(std::array{Slot{slot}}, {&all, 1}, lesson(all.inputs.count, epochs(stage), 0.5),
                  settings_);
  });
}

void Pool::set_effect(const Member& member) const {
  if (!effects_) return;
  const std::size_t steps = member.series->features().count;
  member.series->set_pooled_effect(
      mean_answer(*effects_, own_.effect_nets, effect_inputs(member, spread(0, steps, steps)))
          .values);
}

void Pool::learn_past(std::span<const Member> members, Stage stage) {
  std::vector<Past> pasts;
  pasts.reserve(members.size());
  for (const Member& member : members)
    pasts.emplace_back(*member.series, member.series->end(stage));
  Progress progress(settings_, "Pooled  ", static_cast<double>(past_.size() * kinds), "nets");
  in_parallel(settings_, past_.size() * kinds, [&](std::size_t job) {
    const std::size_t fleet = past_.size() - 1 - job / kinds, kind = job % kinds,
                      lookback = own_.lookbacks[fleet];
    const std::size_t width =
        lookback + Past::facts + 4 * own_.cycles.size() + own_.identities.width();
    const std::size_t back = span_of(shape_) * (kind / 2 == 0 ? 2 : 6),
                      share = share_of(members, width + shape_.reach);
    std::vector<Origins> origins;
    std::size_t rows = 0;
    for (std::size_t k = 0; k < members.size(); ++k) {
      const std::size_t end = members[k].series->end(stage) - 1;
      origins.push_back(draw(*members[k].series, end - std::min(end, std::max(back, share / 2)),
                             end, share, manynets::Random(settings_.seed, job, k, end)));
      rows += origins.back().size();
    }
    Samples all{Rows(rows, width), Rows(rows, shape_.reach)};
    for (std::size_t k = 0, row = 0; k < members.size(); ++k) {
      const Timeline& timeline = members[k].series->timeline();
      for (const std::size_t origin : origins[k]) {
        const Past::Frame frame = pasts[k].frame(origin, lookback, kind % 2 == 1);
        float* out = pasts[k].write(origin, lookback, frame, all.inputs[row].data());
        std::ranges::copy(members[k].code,
                          write_calendar(*timeline.calendar, timeline.times[origin], out));
        for (std::size_t h = 0; h < shape_.reach; ++h)
          all.targets[row][h] = pasts[k].target(origin + 1 + h, frame);
        ++row;
      }
    }
    if (rows > 0)
      past_[fleet]->fit(std::array{Slot{kind}}, {&all, 1}, lesson(rows, epochs(stage), 0.1),
                        settings_);
    progress.advance(1);
  });
  progress.finish();
}

std::vector<Rows> Pool::forecast(std::span<const Member> members,
                                 std::span<const Origins> origins) const {
  std::vector<Past> pasts;
  Rows known_of(0, 4 * own_.cycles.size() + own_.identities.width());
  for (std::size_t k = 0; k < members.size(); ++k) {
    const Timeline& timeline = members[k].series->timeline();
    pasts.emplace_back(*members[k].series, timeline.target.size());
    for (const std::size_t origin : origins[k]) {
      known_of.values.resize(++known_of.count * known_of.width);
      std::ranges::copy(members[k].code, write_calendar(*timeline.calendar, timeline.times[origin],
                                                        known_of[known_of.count - 1].data()));
    }
  }
  const std::size_t nets = past_.size() * kinds;
  Rows votes(known_of.count * shape_.reach, nets);
  std::vector<Past::Frame> frames(known_of.count);
  for (std::size_t fleet = 0; fleet < past_.size(); ++fleet) {
    const std::size_t lookback = own_.lookbacks[fleet];
    Rows inputs(known_of.count, lookback + Past::facts + known_of.width);
    for (std::size_t divides = 0; divides < 2; ++divides) {
      for (std::size_t k = 0, row = 0; k < members.size(); ++k) {
        for (const std::size_t origin : origins[k]) {
          frames[row] = pasts[k].frame(origin, lookback, divides == 1);
          std::ranges::copy(known_of[row],
                            pasts[k].write(origin, lookback, frames[row], inputs[row].data()));
          ++row;
        }
      }
      for (std::size_t kind = divides; kind < kinds; kind += 2) {
        const Rows answers = past_[fleet]->predict(std::array{Slot{kind}}, {&inputs, 1})[0];
        for (std::size_t row = 0; row < answers.count; ++row) {
          for (std::size_t h = 0; h < shape_.reach; ++h) {
            const float answer = std::isfinite(answers[row][h]) ? answers[row][h] : 0;
            votes[row * shape_.reach + h][fleet * kinds + kind] =
                frames[row].centre + frames[row].unit * answer;
          }
        }
      }
    }
  }
  // The mean without the highest and the lowest vote.
  std::vector<Rows> forecasts;
  for (std::size_t k = 0, cell = 0; k < members.size(); ++k) {
    for (float& value : forecasts.emplace_back(origins[k].size(), shape_.reach).values) {
      const auto own = votes[cell++];
      const auto [low, high] = std::ranges::minmax(own);
      value = pasts[k].rest(
          static_cast<float>((std::accumulate(own.begin(), own.end(), 0.0) - low - high) /
                             static_cast<double>(nets - 2)));
    }
  }
  return forecasts;
}

Rows Pool::new_series_inputs(std::span<const float> code, const Calendar& calendar,
                             std::int64_t time, const Rows& features) const {
  Rows inputs(1, 1 + features.width + 4 * own_.cycles.size() + code.size(), 1);
  float* out = inputs.values.data() + 1;
  for (std::size_t f = 0; f < features.width; ++f) {
    *out++ =
        known(features[0][f]) ? bounded(own_.identities.features[f].forward(features[0][f])) : 0;
  }
  std::ranges::copy(code, write_calendar(calendar, time, out));
  return inputs;
}

/// Each net holds out every other series, so that together they tell how far a new one is missed.
void Pool::learn_new_series(std::span<const Member> members) {
  std::array<Samples, new_series_nets> halves;
  for (std::size_t k = 0; k < members.size(); ++k) {
    const Timeline& timeline = members[k].series->timeline();
    const std::size_t end = timeline.target.size(),
                      back = std::min(end, std::max<std::size_t>(2 * span_of(shape_), 56));
    Samples& half = halves[manynets::Random(k).bits() % 2];
    for (const std::size_t t :
         draw(*members[k].series, end - back, end, 16'000 / members.size() + 1,
              manynets::Random(settings_.seed, k))) {
      Rows features(1, input_.features());
      for (std::size_t f = 0; f < features.width; ++f) features[0][f] = timeline.features[f][t];
      append(half.inputs,
             new_series_inputs(members[k].code, *timeline.calendar, timeline.times[t], features));
      append(half.targets, Rows(1, 1, own_.level.forward(timeline.target[t])));
    }
  }
  if (halves[0].inputs.count == 0 || halves[1].inputs.count == 0) return;
  std::array<Mean, new_series_nets> misses;
  in_parallel(settings_, new_series_nets, [&](std::size_t slot) {
    Lesson short_one = lesson(halves[slot].inputs.count, epochs(Stage::AllRows), 0.1);
    short_one.learning_rate = 0.01;
    new_series_->fit(std::array{Slot{slot}}, {&halves[slot], 1}, short_one, settings_);
    const Samples& unseen = halves[1 - slot];
    const Rows answers = new_series_->predict(std::array{Slot{slot}}, {&unseen.inputs, 1})[0];
    for (std::size_t i = 0; i < answers.count; ++i)
      misses[slot].add(std::abs(answers.values[i] - unseen.targets.values[i]));
  });
  own_.new_series_miss = (misses[0].value() + misses[1].value()) / 2;
}

void Pool::forecast_new_series(const Source& source, Result& result) const {
  if (!(own_.new_series_miss > 0)) return;
  const std::vector<float> code = own_.identities.code(input_, source);
  Rows inputs, features(1, input_.features());
  for (std::size_t row = 0; row < source.future->times.size(); ++row) {
    std::copy_n(source.future->values.data() + row * features.width, features.width,
                features.values.begin());
    append(inputs, new_series_inputs(code, input_.calendar(), source.future->times[row], features));
  }
  result = {.status = Status::New};
  for (const Rows answers = mean_answer(*new_series_, new_series_nets, inputs);
       const float middle : answers.values) {
    const auto at = [&](double level) {
      const float value =
          own_.level.back(middle + own_.new_series_miss * Uncertainty{}.quantile(level));
      return own_.never_negative ? std::max(value, 0.0F) : value;
    };
    Mean mean;  // of evenly spaced quantiles
    for (int i = 0; i < 20; ++i) mean.add(at((i + 0.5) / 20));
    result.forecasts.push_back({at(0.5), at(0.1), at(0.9), static_cast<float>(mean.value())});
    for (const double level : settings_.quantiles) result.quantiles.push_back(at(level));
  }
}

}  // namespace forecast

#include "forecast/models/smoothing.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace forecast {
namespace {

constexpr std::array level_gains{1.0F, 0.7F, 0.45F, 0.28F, 0.15F, 0.07F, 0.03F, 0.0F};

class Search {
 public:
  Search(std::span<const float> values, const Seasons& seasons, const Decomposition& start,
         const Shape& shape, bool squared)
      : values_(values), seasons_(seasons), start_(start), squared_(squared) {
    const std::size_t reach = std::clamp<std::size_t>(values.size() / 3, 1, shape.reach);
    distances_ = {1, (reach + 1) / 2, reach};
  }

  /// Replaces `best` by the best of these, if that is better by more than `margin`.
  void improve(const std::vector<Gains>& candidates, Gains& best, double& least,
               double margin = 0) const {
    const double before = least;
    for (std::size_t first = 0; first < candidates.size(); first += Lanes::lanes) {
      const auto some =
          std::span(candidates)
              .subspan(first, std::min<std::size_t>(Lanes::lanes, candidates.size() - first));
      const Lanes errors = error_of(some);
      for (std::size_t i = 0; i < some.size(); ++i) {
        const double error = errors[static_cast<manynets::Index>(i)] * handicap(some[i]);
        if (!(error < least && error <= before * (1 - margin))) continue;
        least = error;
        best = some[i];
      }
    }
  }

 private:
  /// A first slope has seen the values that it is scored on, and a level or slope that follows
  /// them may win by luck. All of these matter in a short series.
  double handicap(const Gains& gains) const {
    const auto rows = static_cast<double>(values_.size());
    const double of_drift = 1.3 * gains.drift * gains.drift * static_cast<double>(distances_[2]);
    return 1 + (gains.level + of_drift) / rows + (gains.slope > 0 ? 0.05 + 60 / (rows * rows) : 0);
  }

  /// Each value is scored without its own share in the seasons' patterns.
  Lanes error_of(std::span<const Gains> gains) const {
    Smoother smoother(gains, seasons_, start_);
    Lanes sum = 0;
    float count = 0;
    const std::size_t from = std::max(std::min<std::size_t>(values_.size() / 4, 3),
                                      values_.size() - std::min(values_.size(), limits::windows));
    for (std::size_t t = 0; t < values_.size(); ++t) {
      smoother.add(values_[t]);
      for (const std::size_t h : distances_) {
        if (t < from || t + h >= values_.size() || !known(values_[t + h])) continue;
        const Lanes error = values_[t + h] - smoother.ahead(h) + smoother.own_share(start_, t + h);
        sum += squared_ ? error * error : abs(error);
        ++count;
      }
    }
    sum /= std::max(count, 1.0F);
    return squared_ ? manynets::sqrt(sum) : sum;
  }

  std::span<const float> values_;
  const Seasons& seasons_;
  const Decomposition& start_;
  bool squared_;
  std::array<std::size_t, 3> distances_{};
};

/// Each of these with each level gain. A level without a trend must be able to move.
std::vector<Gains> at_all_levels(std::initializer_list<Gains> kinds) {
  std::vector<Gains> all;
  for (Gains gains : kinds) {
    for (const float level : level_gains)
      all.push_back((gains.level = std::max(level, 0.01F), gains));
  }
  return all;
}

}  // namespace

SmoothingChoice choose_gains(std::span<const float> values, const Seasons& seasons,
                             const Decomposition& start, const Shape& shape, bool for_median) {
  const Search search(values, seasons, start, shape, !for_median);
  const std::vector<Gains> families[] = {
      at_all_levels({{.season = 0.15F}}),
      at_all_levels({{.season = 0.15F, .drift = 0.5F},
                     {.season = 0.15F, .drift = 1},
                     {.season = 0.15F, .slope = 0.1F, .damping = 0.97F, .drift = 1},
                     {.season = 0.15F, .slope = 0.3F, .damping = 0.9F},
                     {.season = 0.15F, .slope = 0.15F, .drift = 1},
                     {.season = 0.15F, .slope = 0.5F, .damping = 0.98F}})};
  SmoothingChoice choice{};
  std::array<double, 2> errors{};
  for (std::size_t family = 0; family < 2; ++family) {
    Gains& best = choice.gains[family];
    double& least = errors[family] = std::numeric_limits<double>::infinity();
    const auto with = [&]<class T>(T Gains::* field, std::type_identity_t<T> value) {
      Gains other = best;
      other.*field = value;
      return other;
    };
    search.improve(families[family], best, least);
    if (!seasons.empty()) {
      search.improve(at_all_levels({with(&Gains::season, 0), with(&Gains::season, 0.35F),
                                    with(&Gains::season, 0.65F), with(&Gains::season, 1)}),
                     best, least, 0.003);
    }
    if (seasons.size() > 1) {
      search.improve(
          at_all_levels({with(&Gains::long_season, 0.15F), with(&Gains::long_season, 0.5F)}), best,
          least, 0.005);
    }
    for (std::size_t i = seasons.size(); i-- > 0;) {
      if (static_cast<double>(values.size()) < 2 * seasons[i].steps) continue;
      search.improve(at_all_levels({with(&Gains::unused, best.unused | 1U << i)}), best, least,
                     0.005);
    }
    if (for_median) search.improve(at_all_levels({with(&Gains::robust, true)}), best, least);
  }
  if (errors[1] < errors[0]) std::swap(choice.gains[0], choice.gains[1]);
  choice.error = std::min({errors[0], errors[1], 1e15});
  return choice;
}

}  // namespace forecast

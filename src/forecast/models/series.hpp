// One series as the nets and smoothing see it.
//
//   scaled target = effect of the step's features         (pooled nets, then its own feature net)
//                 + smoothed level, trend and seasons of the rest
//                 + a correction read from the last steps  (its lag net)
#pragma once

#include <span>
#include <vector>

#include "forecast/models/profile.hpp"
#include "forecast/models/seasons.hpp"

namespace forecast {

/// The last steps of windows, rising. A forecast from an origin uses nothing after it.
using Origins = std::vector<std::size_t>;

/// Before the backtest only the steps before the cut may be learnt from.
enum class Stage { BeforeCut, AllRows };

/// Keeps an outlier, or a value far outside the training rows, from swamping a net.
inline float bounded(float value) { return std::clamp(value, -5.0F, 5.0F); }

/// The known rows that a series needs for nets of its own.
inline std::size_t least_rows(const Shape& shape) {
  return std::max<std::size_t>(20, shape.reach + 8);
}

class Series {
 public:
  /// Goes on from `saved` if that has trained nets, and otherwise starts afresh. With `trains` it
  /// also does so once it has outgrown the rows that its settings were chosen on.
  Series(const Input& input, const Source& source, const Shape& shape, const Profile* saved,
         bool trains);

  Profile profile;

  const Timeline& timeline() const { return timeline_; }
  const Shape& shape() const { return *shape_; }
  const Seasons& seasons() const { return seasons_; }
  bool resumed() const { return resumed_; }
  bool has_nets() const { return profile.status == Status::Ok; }
  /// Whether there is more to do than to repeat its last value.
  bool varies() const { return varies_; }
  bool never_negative() const { return never_negative_; }

  /// With a known target, those before its launch too.
  std::size_t all_rows() const { return all_rows_; }
  std::size_t steps() const { return timeline_.target.size(); }
  std::size_t end(Stage stage) const { return stage == Stage::BeforeCut ? cut_ : steps(); }
  std::span<const float> scaled() const { return scaled_; }
  std::span<const float> rest() const { return rest_; }
  std::span<const float> effect() const { return effect_; }
  /// A value on the nets' scale in the target's units. What is as good as 0 becomes 0.
  float in_units(double scaled) const;

  /// The standardised features of every step, to the last forecast.
  const Rows& features() const { return features_; }
  /// The same, each times its relevance.
  Rows weighted_features() const;
  /// What level and seasons leave unexplained, in the feature nets' unit. They in turn depend on
  /// the features' effect, so fitting alternates between the two.
  std::vector<float> unexplained(Stage stage) const;
  /// The feature net's lesson, which is what the pooled nets leave of that.
  Samples feature_samples(Stage stage) const;
  /// Take the nets' answers for every step.
  void set_pooled_effect(std::span<const float> answers);
  void set_own_effect(std::span<const float> answers);

  /// Chooses the gains, and the lag net's units. Nothing later changes them.
  void choose_smoothing();
  /// Fits the seasons' patterns and the first slope to this stage's rows.
  void start_smoothing(Stage stage);
  const Decomposition& start() const { return start_; }

  /// The latest known steps before `end`.
  Origins latest_known(std::size_t end) const;
  /// A window of past steps for each origin, and as targets the errors of smoothing at the steps
  /// that follow it and lie before `end`. A gap in a window is filled by its smoothed forecast.
  Samples lag_samples(const Origins& origins, std::size_t end) const;

  void give_up(Status status);

 private:
  Status examine(bool may_retire);
  void scale_features();
  void fit_relevance();
  void add_up_effects();

  Timeline timeline_;
  const Shape* shape_;
  Seasons seasons_;
  Decomposition start_;
  bool resumed_ = false, varies_ = false, never_negative_ = true;
  float negligible_ = 0;
  std::size_t all_rows_ = 0, cut_ = 0;
  std::vector<float> scaled_;                               ///< the target
  std::vector<float> pooled_effect_, own_effect_, effect_;  ///< to the last forecast
  std::vector<float> rest_;                                 ///< scaled_ less effect_
  Rows features_;
};

}  // namespace forecast

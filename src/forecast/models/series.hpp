// One series as the nets and smoothing see it.
//
//   scaled target = effect of the step's features  (a regression on them and on the nets' guess)
//                 + shifts of the level
//                 + the rest: smoothed level, trend and seasons, and the lag net's correction
//
// Codes, pauses and bulk orders are gaps in the target. Its first step is known.
#pragma once

#include <span>
#include <vector>

#include "forecast/models/bulk_orders.hpp"
#include "forecast/models/codes.hpp"
#include "forecast/models/pauses.hpp"
#include "forecast/models/profile.hpp"
#include "forecast/models/regression.hpp"
#include "forecast/models/shifts.hpp"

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
  Series(const Input& input, const Source& source, const Shape& shape, const Common& common,
         const Profile* saved, bool trains);

  Profile profile;

  const Timeline& timeline() const { return timeline_; }
  const Shape& shape() const { return shape_; }
  const Seasons& seasons() const { return seasons_; }
  bool resumed() const { return resumed_; }
  bool has_nets() const { return profile.status == Status::Ok; }
  /// Whether there is more to do than to repeat its last value.
  bool varies() const { return varies_; }
  /// It has had one value for long enough to get no interval.
  bool is_certain() const { return !varies_ && steps() >= least_rows(shape_); }
  bool never_negative() const { return never_negative_; }
  /// A slow seller, which has many zeros besides its pauses.
  bool is_sparse() const { return sparse_; }
  const FoundCodes& codes() const { return codes_; }
  const Pauses& pauses() const { return pauses_; }
  const BulkOrders& bulk_orders() const { return bulk_orders_; }
  const Shifts& shifts() const { return shifts_; }

  /// With a known target, those before its launch too.
  std::size_t all_rows() const { return all_rows_; }
  std::size_t steps() const { return timeline_.target.size(); }
  std::size_t end(Stage stage) const { return stage == Stage::BeforeCut ? cut_ : steps(); }
  std::span<const float> scaled() const { return scaled_; }
  std::span<const float> rest() const { return rest_; }
  /// The rest, with gaps for what is not expected to come again.
  std::span<const float> lessons() const { return lessons_.empty() ? rest_ : lessons_; }
  std::span<const float> effect() const { return effect_; }
  float usual_effect() const { return usual_effect_; }
  /// The deviation of the effect's error at a step that was not learnt from.
  float doubt(std::size_t step) const {
    return regression_.doubt.empty() ? 0 : regression_.doubt[step];
  }
  /// Keeps a forecast within `limits::growth`. What is as good as 0 becomes 0.
  float limited(double value) const;
  /// A value on the nets' scale as such a forecast.
  float in_units(double scaled) const { return limited(profile.target.back(scaled)); }
  /// The target's usual size, on the nets' scale.
  double relative_unit() const;

  /// The standardised features of every step, to the last forecast.
  const Rows& features() const { return features_; }
  const std::vector<std::size_t>& regressed() const { return common_->regressed; }
  /// Splits the target into the features' effect, the shifts and the rest.
  void separate(Stage stage);
  Regression regression(Stage stage, bool with_nets) const;
  const std::vector<Belief>& estimates() const { return regression_.estimates; }
  /// The regression's mean absolute residual after the cut, or NaN.
  double held_out_error() const;
  /// The pooled nets' lesson: what level and seasons leave unexplained.
  std::vector<float> unexplained(Stage stage) const;
  void choose_relevance();
  /// The feature net's inputs, each times its relevance.
  Rows weighted_features(std::span<const std::size_t> steps) const;
  /// Its lesson, which is what the pooled nets leave of theirs.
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
  /// A slow seller's median is 0, and its quantiles come from its mean.
  bool follows_median() const { return shape_.metric != Metric::Rmse && !sparse_; }
  Status read_rows();
  void scale_features();
  void find_shifts();
  bool teaches_a_feature(std::size_t shift) const;
  std::vector<float> nets_effect() const;
  void add_up_effects();

  Timeline timeline_;
  Shape shape_;
  const Common* common_;
  bool on_main_calendar_;
  Seasons seasons_;
  FoundCodes codes_;
  Pauses pauses_;
  BulkOrders bulk_orders_;
  Regression regression_;
  Shifts shifts_;
  std::vector<std::size_t> unclaimed_shifts_;  ///< the target's own, which no feature needs
  Decomposition start_;
  bool resumed_ = false, varies_ = false, never_negative_ = true, sparse_ = false;
  float negligible_ = 0, largest_ = 0, usual_effect_ = 0;
  std::size_t all_rows_ = 0, cut_ = 0;
  std::vector<float> scaled_;                               ///< the target
  std::vector<float> pooled_effect_, own_effect_, effect_;  ///< to the last forecast
  std::vector<float> rest_, lessons_;                       ///< the last is empty without one-offs
  Rows features_;
};

}  // namespace forecast

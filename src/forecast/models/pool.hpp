// The nets that all series share. Some give the effect of a step's features, some forecast the rest
// from a window of its past, and some forecast a series that has no past.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "forecast/models/identity.hpp"
#include "forecast/models/nets.hpp"
#include "forecast/models/result.hpp"
#include "forecast/models/series.hpp"

namespace forecast {

/// What saved pooled nets fix.
struct PoolShape {
  std::vector<std::size_t> lookbacks =
      {};  ///< one for each fleet that reads the past; none for no pool
  std::size_t width = 0;
  std::size_t effect_nets = 0, effect_width = 0;
  std::vector<std::size_t> cycles = {};  ///< the slots of the calendar's cycles that the nets read
  Identities identities = {};
  Scale level = {};  ///< of the target over the whole table
  bool never_negative = true;
  double new_series_miss = 0;  ///< on that scale

  static PoolShape of(const Input& input, const Shape& shape, bool with_effects);
};

/// A series with its `Identities::code`.
struct Member {
  Series* series;
  std::vector<float> code;
};

class Pool {
 public:
  /// Gives so many nets of a design: those of a saved file, or new ones.
  using Maker =
      std::function<std::shared_ptr<Nets>(const std::string&, const Design&, std::size_t)>;

  Pool(PoolShape& own, const Shape& shape, const Input& input, const Settings& settings,
       const Maker& maker);
  Pool(const Pool& other);
  Pool& operator=(const Pool&) = delete;

  void learn_effects(std::span<const Member> members, Stage stage);
  void set_effect(const Member& member) const;

  void learn_past(std::span<const Member> members, Stage stage);
  /// For each member and origin, the nets' median forecast of `Series::rest`.
  std::vector<Rows> forecast(std::span<const Member> members,
                             std::span<const Origins> origins) const;

  void learn_new_series(std::span<const Member> members);
  void forecast_new_series(const Source& source, Result& result) const;

  const Identities& identities() const { return own_.identities; }

 private:
  static constexpr std::size_t new_series_nets = 2;

  std::size_t epochs(Stage stage) const;
  Lesson lesson(std::size_t rows, std::size_t epochs, double decay) const;
  float* write_calendar(const Calendar& calendar, std::int64_t time, float* out) const;
  Rows effect_inputs(const Member& member, std::span<const std::size_t> steps) const;
  Rows new_series_inputs(std::span<const float> code, const Calendar& calendar, std::int64_t time,
                         const Rows& features) const;

  PoolShape& own_;
  const Shape& shape_;
  const Input& input_;
  const Settings& settings_;
  std::vector<std::shared_ptr<Nets>> past_;
  std::shared_ptr<Nets> effects_, new_series_;
};

}  // namespace forecast

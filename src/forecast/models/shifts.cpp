#include "forecast/models/shifts.hpp"

#include <optional>

#include "forecast/models/chances.hpp"
#include "forecast/models/history.hpp"

namespace forecast {
namespace {

/// The standard deviation of normal values around `centre`, by a measure that a few shifts among
/// them do not move.
double deviation_of(std::vector<float> values, double centre) {
  Mean size;
  for (float& value : values) size.add(value = std::abs(value - static_cast<float>(centre)));
  return std::max(quantile_of(std::move(values), 0.75) / 1.15, size.value_or(0) / 2);
}

/// Rows that a level is measured on: whole short seasons, so that their pattern cancels.
std::size_t window_of(const Seasons& seasons) {
  const auto season = static_cast<std::size_t>(seasons.empty() ? 1 : std::lround(seasons[0].steps));
  return season <= 48 ? (5 / season + 1) * season : season < 60 ? 8 : 48;
}

/// Works on the known rows alone, which `i` counts.
class ShiftFinder {
 public:
  ShiftFinder(std::span<const float> values, const Seasons& seasons)
      : values_(values.begin(), values.end()), seasons_(seasons) {
    for (std::size_t t = 0; t < values.size(); ++t) {
      if (known(values[t])) steps_.push_back(t);
    }
    window_ = std::min(window_of(seasons), std::max<std::size_t>(steps_.size() / 3, 6));
    std::ranges::copy_if(seasons, std::back_inserter(settled_), [&](const Season& season) {
      return 3 * season.steps <= static_cast<double>(values.size());
    });
  }

  /// Takes out the clearest shift and looks again. A series that keeps shifting has none, since
  /// that is how it moves.
  Shifts find() && {
    Shifts none{.level = std::vector<float>(values_.size())};
    if (steps_.size() < window_ + 5) return none;
    for (take_out_seasons(); add(clearest(3, steps_.back())); take_out_seasons()) {
      if (found_.size() > std::min<std::size_t>(3 + steps_.size() / 60, 9)) return none;
    }
    // A peak that the rows end in may have come a year ago too. What counts is whether smoothing
    // expects it, as it does whatever the last few cycles had.
    if (settled_.size() < seasons_.size()) settled_ = seasons_, take_out_seasons();
    if (add(clearest(steps_.size() + 1 - window_, 8 * window_))) take_out_seasons();
    if (found_.empty()) return none;
    std::ranges::sort(found_, {}, &Shift::row);
    refine();
    return result();
  }

 private:
  struct Shift {
    std::size_t row = 0;
    double size = 0;
    double gain = 0;  ///< how much nearer it brings the rows around it to their level
  };

  /// The medians of so many rows before row i and from it on.
  struct Sides {
    double before, after;
    std::size_t earlier, later;
  };

  void grow(Shift& shift, double by) {
    shift.size += by;
    for (std::size_t t = 0; t < steps_[shift.row]; ++t) values_[t] += static_cast<float>(by);
  }

  bool add(const std::optional<Shift>& shift) {
    if (shift) grow(found_.emplace_back(Shift{shift->row}), shift->size);
    return shift.has_value();
  }

  void take_out_seasons() {
    const Decomposition found = decompose(values_, settled_);
    rest_.clear();
    for (const std::size_t t : steps_) {
      float& value = rest_.emplace_back(values_[t]);
      for (std::size_t s = 0; s < settled_.size(); ++s)
        value -= found.patterns[s][settled_[s].slot[t]];
    }
  }

  /// Of two middle rows after it, the one nearer the old level counts: one outlier is no shift.
  Sides sides(std::size_t i, std::size_t earlier, std::size_t later) const {
    const auto at = rest_.begin() + static_cast<std::ptrdiff_t>(i);
    const double before = median({at - static_cast<std::ptrdiff_t>(earlier), at});
    std::vector<float> after(at, at + static_cast<std::ptrdiff_t>(later));
    if (later % 2 == 0) after.push_back(static_cast<float>(before));
    return {before, median(std::move(after)), earlier, later};
  }

  /// The changes over `lag` rows near row i, but not across it.
  std::vector<float> changes(std::size_t i, std::size_t lag) const {
    std::vector<float> found;
    for (std::size_t j = std::max(i, 8 * window_ + lag) - 8 * window_;
         j < std::min(rest_.size(), i + 8 * window_); ++j) {
      if (j < i || j >= i + lag) found.push_back(rest_[j] - rest_[j - lag]);
    }
    return found;
  }

  /// A window's worth of rows, or fewer where the series has too few changes over that many.
  std::size_t lag_at(std::size_t i) const {
    std::size_t lag = window_;
    while (lag > 2 && changes(i, lag).size() < 32) --lag;
    return lag;
  }

  /// Whether the like happened a cycle earlier or later.
  bool recurs(std::size_t i, const Sides& own, std::size_t longest_cycle) const {
    for (const Season& season : seasons_) {
      if (season.steps < static_cast<double>(own.later) ||
          season.steps > static_cast<double>(longest_cycle))
        continue;
      for (const double cycle : {-season.steps, season.steps}) {
        const double step = std::max(std::round(static_cast<double>(steps_[i]) + cycle), 0.0);
        const auto j = static_cast<std::size_t>(
            std::ranges::lower_bound(steps_, static_cast<std::size_t>(step)) - steps_.begin());
        if (j == 0 || j + own.later > rest_.size()) continue;
        const Sides then = sides(j, std::min(j, own.earlier), own.later);
        if ((then.after - then.before) / (own.after - own.before) > 0.4) return true;
      }
    }
    return false;
  }

  /// Whether rows a cycle apart, on either side of row i, differ by about `size` too. A season that
  /// has not settled would take such a jump into its pattern, and repeat it.
  bool outlasts_cycle(std::size_t i, double size) const {
    if (settled_.size() == seasons_.size()) return false;
    const auto cycle = static_cast<std::size_t>(std::lround(seasons_[settled_.size()].steps));
    std::vector<float> moves;
    for (std::size_t t = std::max(steps_[i], cycle);
         t < std::min(steps_[i] + cycle, values_.size()); ++t) {
      if (const float move = values_[t] - values_[t - cycle]; known(move)) moves.push_back(move);
    }
    return moves.size() >= 3 && std::abs(median(std::move(moves)) / size - 1) < 0.35;
  }

  /// A shift comes mostly in one row, and is far beyond what noise and wandering do to the
  /// difference of the two medians.
  std::optional<Shift> judge(std::size_t i, const Sides& own) const {
    const std::size_t rows = lag_at(i);
    const std::vector<float> slow = changes(i, rows);
    if (slow.size() < 4) return {};
    const auto lag = static_cast<double>(rows), earlier = static_cast<double>(own.earlier),
               later = static_cast<double>(own.later);
    const double drift = median(slow) / lag, distance = (earlier + later) / 2;
    const double size = own.after - own.before - drift * distance;
    const double quick = std::pow(deviation_of(changes(i, 1), drift), 2);
    const double wander = std::max(std::pow(deviation_of(slow, drift * lag), 2) - quick, 0.0);
    const double usual =
        std::sqrt(0.67 * wander * distance / lag + 0.65 * quick * (1 / earlier + 1 / later));
    const double least =
        (outlasts_cycle(i, size) ? 3 : 5) * usual * (1 + 4 / static_cast<double>(slow.size())) +
        1e-3;
    if (!(std::abs(size) > least && (rest_[i] - rest_[i - 1] - drift) / size > 0.4)) return {};
    double gain = 0;
    for (std::size_t j = i - own.earlier; j < i + own.later; ++j) {
      gain += std::abs(rest_[j] - (own.before + own.after) / 2) -
              std::abs(rest_[j] - (j < i ? own.before : own.after));
    }
    return Shift{i, size, gain};
  }

  std::optional<Shift> clearest(std::size_t first, std::size_t longest_cycle) const {
    std::vector<float> jumps(rest_.size());
    for (std::size_t i = 1; i < rest_.size(); ++i) jumps[i] = rest_[i] - rest_[i - 1];
    const double usual = deviation_of(jumps, 0);
    std::optional<Shift> best;
    for (std::size_t i = first; i < rest_.size(); ++i) {
      if (!(std::abs(jumps[i]) > 2 * usual) || std::ranges::count(found_, i, &Shift::row) > 0)
        continue;
      const Sides own = sides(i, std::min(i, window_), std::min(rest_.size() - i, window_));
      if (!(std::abs(own.after - own.before) > 1.5 * usual)) continue;
      if (const auto shift = judge(i, own);
          shift && !(best && best->gain > shift->gain) && !recurs(i, own, longest_cycle))
        best = shift;
    }
    return best;
  }

  /// Measures each again, now that the others no longer bend the seasons' patterns.
  void refine() {
    for (std::size_t k = 0; k < found_.size(); ++k) {
      const std::size_t i = found_[k].row, first = k > 0 ? found_[k - 1].row : 0,
                        end = k + 1 < found_.size() ? found_[k + 1].row : rest_.size();
      const Sides own = sides(i, std::min(i - first, window_), std::min(end - i, window_));
      const std::size_t lag = lag_at(i);
      const double drift = median(changes(i, lag)) / static_cast<double>(lag);
      grow(found_[k],
           own.after - own.before - drift * static_cast<double>(own.earlier + own.later) / 2);
    }
  }

  /// The rows from shift k to the next, or from the start if k is -1.
  std::size_t length_after(std::ptrdiff_t k) const {
    const auto next = static_cast<std::size_t>(k + 1);
    return (next < found_.size() ? found_[next].row : rest_.size()) -
           (k < 0 ? 0 : found_[next - 1].row);
  }

  /// Whether shift k ends a departure, by going back to a level that was held for longer.
  bool returns(std::ptrdiff_t k) const {
    if (k < 1) return false;
    const double size = found_[static_cast<std::size_t>(k)].size,
                 before = found_[static_cast<std::size_t>(k - 1)].size;
    return std::abs(size + before) < std::abs(size) / 3 &&
           length_after(k - 1) < 2 * length_after(k - 2);
  }

  /// The lengths of earlier departures. One too brief to be a shift counts as long as the latest
  /// has been so far, but at most twice its own length.
  std::vector<double> ended_departures(std::size_t age) const {
    std::vector<double> lengths;
    for (std::ptrdiff_t k = 1; k < std::ssize(found_); ++k) {
      if (returns(k)) lengths.push_back(static_cast<double>(length_after(k - 1)));
    }
    const auto is_like_it = [&](double jump) { return jump / found_.back().size > 0.5; };
    for (std::size_t i = 1; i < found_.back().row && age < window_; ++i) {
      if (!is_like_it(rest_[i] - rest_[i - 1])) continue;
      const double before = sides(i, std::min(i, window_), 1).before;
      std::size_t rows = 0;
      while (rows < age && is_like_it(rest_[i + rows] - before)) ++rows;
      if (rows > 0) lengths.push_back(static_cast<double>(std::min(2 * rows, age)));
    }
    return lengths;
  }

  Shifts result() {
    Shift& last = found_.back();
    const std::size_t age = rest_.size() - last.row;
    const bool is_back = returns(std::ssize(found_) - 1);
    const bool is_settled = is_back || age > last.row;  // or it has outlasted the old level
    if (is_back && age < window_) last.size = -found_[found_.size() - 2].size;
    Shifts shifts{.level = std::vector<float>(values_.size()),
                  .doubtful = is_settled ? 0 : last.size,
                  .age = static_cast<double>(age),
                  .ended = ended_departures(age)};
    // Those within the last few rows are one event.
    for (std::ptrdiff_t k = std::ssize(found_) - 2; k >= 0 && !is_settled && !returns(k); --k) {
      const Shift& earlier = found_[static_cast<std::size_t>(k)];
      if (rest_.size() - earlier.row >= window_) break;
      shifts.doubtful += earlier.size, shifts.age = static_cast<double>(rest_.size() - earlier.row);
    }
    for (const Shift& shift : found_) {
      shifts.starts.push_back(steps_[shift.row]);
      for (std::size_t t = 0; t < steps_[shift.row]; ++t)
        shifts.level[t] -= static_cast<float>(shift.size);
    }
    return shifts;
  }

  std::vector<float> values_;  // by step, without the shifts found so far
  const Seasons& seasons_;
  Seasons settled_;  // seen often enough for their patterns to survive a shift
  std::vector<std::size_t> steps_;
  std::vector<float> rest_;
  std::size_t window_ = 1;
  std::vector<Shift> found_;
};

}  // namespace

double Shifts::passed(std::size_t ahead, double day, bool collapsed) const {
  if (doubtful == 0) return 0;
  Lasting lasting = collapsed ? Lasting::of_pause(day) : Lasting::of_shift(day);
  lasting.ended = ended;
  // One odd row, or one odd day of hours, is most likely over already.
  if (age <= std::max(day, 1.0)) lasting.ended.insert(lasting.ended.end(), 10, age);
  return 1 - lasting.chance(age, static_cast<double>(ahead));
}

Shifts Shifts::in(std::span<const float> values, const Seasons& seasons) {
  return ShiftFinder(values, seasons).find();
}

}  // namespace forecast

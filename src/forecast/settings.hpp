// What the user asks for, and the shape of the models that follows from it.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "table/options.hpp"

namespace csv {
struct Option;
}

namespace forecast {

enum class Model { Default, Mlp, Rnn, Gru, Lstm };

/// The point that a forecast is: the median, the mean, or the best for percentage errors.
enum class Metric { Default, Mae, Rmse, Mape };

/// What becomes of a value that looks like a code for a missing reading, such as -999.
enum class Codes { Default, Gap, Keep };

/// What saved models fix. A zero is filled in from the data.
struct Shape {
  Model model = Model::Default;
  std::size_t season = 0;    ///< in steps; 1 for none
  std::size_t lookback = 0;  ///< steps that a net reads
  std::size_t reach = 0;     ///< steps that a net forecasts
  std::size_t width = 0;
  std::size_t nets = 0;           ///< averaged for each series
  std::size_t second_season = 0;  ///< a further one that was found in the data
  Metric metric = Metric::Default;
  bool local = false;  ///< without pooled nets, or anything else that series share
  bool own_season = false, own_lookback = false;  ///< each local series finds its own
  Codes codes = Codes::Default;
};

/// What a missing row means. `Default` leaves it to the table's values.
enum class Absent { Default, Gap, Zero };
/// The horizon starts after each series' last row, its last target, or the table's last target.
/// `Default` is `End` if missing rows are zeros, and else `Row`, with a warning if that differs.
enum class Origin { Default, Row, Target, End };

// The names of their values, in options and in saved models.
inline constexpr std::array model_names{"", "mlp", "rnn", "gru", "lstm"};
inline constexpr std::array metric_names{"", "mae", "rmse", "mape"};
inline constexpr std::array codes_names{"", "gap", "keep"};
inline constexpr std::array absent_names{"", "gap", "zero"};
inline constexpr std::array origin_names{"", "row", "target", "end"};

inline const char* name(Model model) { return model_names[static_cast<std::size_t>(model)]; }
inline const char* name(Metric metric) { return metric_names[static_cast<std::size_t>(metric)]; }

/// How rows become steps.
struct Layout {
  std::string step = {};  ///< such as "15min"; empty to infer it
  Absent absent = Absent::Default;
  Origin origin = Origin::Default;
  bool count_closed_hours = false;  ///< as gaps, for saved models that were trained so
};

struct Settings {
  csv::Columns columns = {};
  csv::Options reading = {};
  Layout layout = {};
  std::size_t horizon = 0;
  Shape shape = {};
  std::size_t epochs = 16;  ///< 0 predicts from earlier models
  std::uint64_t seed = 1;
  int threads = 0;          ///< 0 for all
  std::size_t origins = 0;  ///< to cross-validate from
  bool pooled = false;
  bool excel = false;
  bool progress = false;
  std::atomic<bool>* stop = nullptr;
  std::vector<double> quantiles = {};  ///< rising
};

/// Every option of the forecaster, each of which writes to its field of `settings`.
std::vector<csv::Option> options_of(Settings& settings);

namespace limits {
inline constexpr std::size_t horizon = 10'000;
inline constexpr std::size_t reach = 168;
inline constexpr std::size_t season = 10'000;
inline constexpr std::size_t lookback = 2'000;
inline constexpr std::size_t width = 512;
inline constexpr std::size_t nets = 64;
inline constexpr std::size_t origins = 100;
inline constexpr std::size_t steps = 20'000;   ///< the latest of a series, which are all it uses
inline constexpr std::size_t windows = 2'000;  ///< the latest of a series, which a net trains on
inline constexpr std::size_t few_values = 12;  ///< of a feature whose values are tried one by one
inline constexpr double growth = 10;           ///< a forecast over its series' largest value
}  // namespace limits

struct Interrupted : std::runtime_error {
  Interrupted() : std::runtime_error("interrupted; no file was changed") {}
};

inline void check_stop(const Settings& settings) {
  if (settings.stop != nullptr && *settings.stop) throw Interrupted();
}

}  // namespace forecast

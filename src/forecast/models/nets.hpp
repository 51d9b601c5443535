// A fleet of nets, several to a series, behind an interface that hides the library, which is slow
// to compile.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "forecast/rows.hpp"
#include "forecast/settings.hpp"

namespace forecast {

struct Design {
  Model model = Model::Mlp;
  std::size_t inputs = 0;
  std::size_t width = 0;
  std::size_t outputs = 0;
  std::size_t copies = 1;  ///< nets for each series
  std::size_t steps = 1;   ///< into which a recurrent net cuts a row of inputs
  bool pooled = false;     ///< two ReLU layers, trained on many samples that fill the SIMD lanes
};

struct Lesson {
  std::size_t epochs = 0;
  std::size_t batch = 0;
  double learning_rate = 0;
  double weight_decay = 0;
  bool squared = false;  ///< the error, which leads to a mean in place of a median
  double clip_norm = 0;
};

/// Each series has a slot, which is its position among the saved ones.
using Slots = std::span<const std::size_t>;

/// Threads may work on different slots at once.
class Nets {
 public:
  /// Reads the first `saved` of the `slots` slots from `path`, and starts the others afresh.
  static std::unique_ptr<Nets> make(const Design& design, const Settings& settings,
                                    std::size_t slots, std::size_t saved = 0,
                                    const std::filesystem::path& path = {});
  virtual ~Nets() = default;

  /// Makes these slots' nets forget what they have learnt.
  virtual void restart(Slots slots) = 0;
  /// Trains each slot's nets further on its samples. Returns the positions in `slots` that failed.
  virtual std::vector<std::size_t> fit(Slots slots, std::span<const Samples> samples,
                                       const Lesson& lesson) = 0;
  /// The mean answer of each slot's nets to each row of its inputs.
  virtual std::vector<Rows> predict(Slots slots, std::span<const Rows> inputs) const = 0;
  virtual std::unique_ptr<Nets> clone() const = 0;
  /// What `make` would give from this one's file: a copy under `settings`, with `slots` slots.
  virtual std::unique_ptr<Nets> resumed(const Settings& settings, std::size_t slots) const = 0;
  virtual void save(const std::filesystem::path& path) const = 0;
};

}  // namespace forecast

// A fleet of nets, several to a series, trained through the library's C interface.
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

/// Each series has a slot, which is its position among the saved ones. Its id seeds its nets.
struct Slot {
  std::size_t position;
  std::uint64_t id = position;
};
using Slots = std::span<const Slot>;

struct FreeHandle {
  void operator()(const std::uint64_t* handle) const;
};
using Handle = std::unique_ptr<std::uint64_t, FreeHandle>;  ///< to an object of libmanynets

/// Net `copy` of a slot is the fleet's model `slot * copies + copy`. Threads may restart, fit and
/// predict different slots at once.
class Nets {
 public:
  Nets(const Design& design, std::uint64_t seed, std::size_t slots);
  /// Throws unless the file has this design and so many slots.
  Nets(const Design& design, const std::filesystem::path& path, std::size_t slots);
  Nets(const Nets& other);
  Nets(Nets&&) noexcept = default;

  /// Adds untrained nets.
  void extend(std::size_t to_slots, std::uint64_t seed);
  /// Makes these slots' nets forget what they have learnt.
  void restart(Slots slots, std::uint64_t seed);
  /// Trains each slot's nets further on its samples. Returns the positions in `slots` that failed.
  std::vector<std::size_t> fit(Slots slots, std::span<const Samples> samples, const Lesson& lesson,
                               const Settings& settings);
  /// The mean answer of each slot's nets to each row of its inputs.
  std::vector<Rows> predict(Slots slots, std::span<const Rows> inputs) const;

  void save(const std::filesystem::path& path) const;

 private:
  std::size_t slots() const;

  Design design_;
  Handle fleet_;
};

}  // namespace forecast

// Dropout's masks, which are a hash of the model's key, the sample, the time step and the unit.
#pragma once

#include <manynets/core/buffer.hpp>
#include <manynets/simd/pack.hpp>

#include <cmath>

namespace manynets::inline MANYNETS_ISA::detail {

/// One model's dropout, for one epoch or one prediction.
struct Noise {
  double rate = 0;
  std::uint64_t key = 0;
  std::uint32_t first_row = 0;  // of a series that is carried on
};

template <Real T>
class Dropout {
  using P = Pack<T>;
  using Words = native::Vector<std::uint32_t, lanes<T>>;

 public:
  bool on() const { return on_; }

  /// Lane i gets `noise(i)`.
  template <class NoiseOf>
  void bind(const NoiseOf& noise) {
    on_ = false;
    for (Index lane = 0; lane < lanes<T>; ++lane) {
      const Noise own = noise(lane);
      on_ = on_ || own.rate > 0;
      native::set_lane(low_key_, lane, static_cast<std::uint32_t>(own.key));
      native::set_lane(high_key_, lane, static_cast<std::uint32_t>(own.key >> 32));
      native::set_lane(lane_numbers_, lane, static_cast<std::uint32_t>(lane));
      native::set_lane(first_rows_, lane, own.first_row);
      threshold_.set(lane, static_cast<T>(std::floor(own.rate * 0x1p24)));
      gain_.set(lane, static_cast<T>(1 / (1 - own.rate)));
    }
  }

  /// Says which samples the next pass has. In a series that is row `place(0) + t` for step t.
  /// Otherwise a slot has the sample at `place(slot)`, and `along_lanes` those after it too.
  template <class PlaceOf>
  MANYNETS_NOINLINE void key_rows(Index first_step, Index steps, Index slots, bool series,
                                  bool along_lanes, const PlaceOf& place) {
    rows_.grow(steps * slots);
    Words* row = rows_.data();
    for (Index t = first_step; t < first_step + steps; ++t) {
      for (Index slot = 0; slot < slots; ++slot) {
        const Words sample = (along_lanes && !series ? lane_numbers_ : first_rows_) +
                             static_cast<std::uint32_t>(place(slot) + (series ? t : 0));
        const auto time = static_cast<std::uint32_t>(series ? 0 : t);
        *row++ = scramble(scramble(sample ^ low_key_) + high_key_ + time * stride);
      }
    }
  }

  /// Sets `factors` to 0 or 1 / (1 - rate), and `kept` to `y` times those, for `rows` of the pass's
  /// rows from `first_row` on. Units are counted through all layers. A row has `width` packs,
  /// each with `share` units of a model.
  MANYNETS_NOINLINE void apply(const P* y, P* kept, P* factors, Index first_row, Index rows,
                               Index first_unit, Index width, Index share) const {
    const P threshold = threshold_, gain = gain_;
    const Words units =
        lane_numbers_ * static_cast<std::uint32_t>(share) / std::uint32_t{lanes<T>} +
        static_cast<std::uint32_t>(first_unit);
    const std::uint32_t step = static_cast<std::uint32_t>(share) * stride;
    for (Index row = first_row; row < first_row + rows; ++row) {
      Words word = rows_[row] + units * stride;
      for (Index unit = 0; unit < width; ++unit, word += step) {
        P draw;  // the top 24 bits, which float holds too
        native::convert(native::reinterpret<native::Vector<std::int32_t, lanes<T>>>(
                            scramble_upwards(word) >> 8U),
                        draw.native);
        const P factor = *factors++ = select(draw >= threshold, gain, 0);
        *kept++ = *y++ * factor;
      }
    }
  }

 private:
  static constexpr std::uint32_t stride = 0x9E3779B9;

  // Wellons' lowbias32. Without its last step only the top bits are well mixed.
  MANYNETS_INLINE static Words scramble_upwards(Words x) {
    x = (x ^ (x >> 16U)) * 0x7FEB352DU;
    return (x ^ (x >> 15U)) * 0x846CA68BU;
  }
  MANYNETS_INLINE static Words scramble(Words x) {
    x = scramble_upwards(x);
    return x ^ (x >> 16U);
  }

  bool on_ = false;
  Words low_key_{}, high_key_{}, lane_numbers_{}, first_rows_{};
  P threshold_ = 0, gain_ = 1;
  Buffer<Words> rows_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

// Which of a model's samples train it, and which validate it.
#pragma once

#include <manynets/core/buffer.hpp>
#include <manynets/core/count.hpp>
#include <manynets/core/random.hpp>
#include <manynets/data/table.hpp>

#include <cmath>
#include <numeric>

namespace manynets::inline MANYNETS_ISA {
namespace detail {
class Selection;
}

/// A sample is a row, a window or a sequence, as the source has it. By default all train.
class Split {
 public:
  Split() = default;

  /// The last `fraction` of each model's samples validate, to the nearest sample.
  static Split last(double fraction) {
    detail::require(fraction > 0 && fraction < 1, "Split::last's fraction", fraction,
                    "must be above 0 and below 1");
    return {Kind::Fraction, fraction};
  }

  /// The last `count` samples validate.
  static Split last_samples(Count count) {
    return {Kind::Samples, static_cast<double>(count.checked("Split::last_samples' count", 1))};
  }

  /// Cuts the samples into `count` consecutive folds. A model validates on fold `id % count`.
  static Split folds(Count count) {
    return {Kind::Folds, static_cast<double>(count.checked("Split::folds' count", 2, 1 << 24))};
  }

  /// A model trains on a resample of its own, drawn with replacement, and validates on the rest.
  static Split bootstrap() { return {Kind::Bootstrap, 0}; }

  /// Whether any samples are held out.
  bool validates() const { return kind_ != Kind::None; }

  /// Whether the training samples are the first ones, in order.
  bool keeps_order() const { return kind_ != Kind::Folds && kind_ != Kind::Bootstrap; }

  /// Such as "folds(5)".
  std::string summary() const {
    constexpr const char* names[] = {"none", "last", "last_samples", "folds", "bootstrap"};
    const char* name = names[static_cast<int>(kind_)];
    return amount_ == 0 ? name : detail::text(name, '(', amount_, ')');
  }

  bool operator==(const Split&) const = default;

 private:
  friend class detail::Selection;
  enum class Kind : std::uint8_t { None, Fraction, Samples, Folds, Bootstrap };

  Split(Kind kind, double amount) : kind_(kind), amount_(amount) {}

  Kind kind_ = Kind::None;
  double amount_ = 0;
};

namespace detail {

/// Puts the first `count` of `chosen`, or of 0, 1, 2, ... if that is null, in a random order.
/// It can go on from an earlier call, with the same `random`, that has placed `done` of them.
template <class Place>
MANYNETS_FORMULA void shuffle_into(Place* order, const Index* chosen, Index count, Random& random,
                                   Index done = 0) {
  Random own = random;  // a loop of draws alone, on a local copy, is one that vectorises
  for (Index i = done; i < count; ++i) order[i] = static_cast<Place>(own.below(i + 1));
  random = own;
  for (Index i = done; i < count; ++i) {
    const Index j = order[i];
    order[i] = order[j];
    order[j] = static_cast<Place>(chosen ? chosen[i] : i);
  }
}

/// One model's samples in the order of use: those that train, then those that validate.
class Selection {
 public:
  /// A resample draws runs of `block` consecutive samples.
  void choose(const Split& split, Index samples, std::uint64_t seed, std::uint64_t id,
              Index block = 1) {
    chosen_.clear();
    shuffled_.clear();
    const auto amount = static_cast<Index>(split.amount_);
    if (split.kind_ == Split::Kind::Bootstrap) {
      resample(samples, block, Random(seed, id, bootstrap));
      return;
    }
    validation_ = std::min(amount, samples);
    if (split.kind_ == Split::Kind::Fraction) {
      validation_ = std::llround(split.amount_ * static_cast<double>(samples));
      validation_ = std::min(validation_, std::max<Index>(samples - 1, 0));
    } else if (split.kind_ == Split::Kind::Folds) {
      const auto fold = static_cast<Index>(id % static_cast<std::uint64_t>(amount));
      const Index first = samples * fold / amount, end = samples * (fold + 1) / amount;
      chosen_.resize(samples);
      std::iota(chosen_.begin(), chosen_.end(), 0);
      std::rotate(chosen_.begin() + first, chosen_.begin() + end, chosen_.end());
      validation_ = end - first;
    }
    training_ = samples - validation_;
  }

  /// The same for samples that may overlap, as `span_of(sample)` tells, in a table of `rows` rows.
  /// A sample that shares a row with one that validates does not train. A resample draws runs of
  /// samples, or nearly all would share one. If it would still lose half, validation gives way.
  template <class SpanOf>
  void choose_apart(const Split& split, Index samples, std::uint64_t seed, std::uint64_t id,
                    Index rows, const SpanOf& span_of) {
    if (split.keeps_order() || samples == 0) return choose(split, samples, seed, id);
    const auto overlap = [](Span a, Span b) {
      return a.first < b.first + b.length && b.first < a.first + a.length;
    };
    Index close = 1;  // the first sample, and those that overlap it
    while (close < samples && overlap(span_of(0), span_of(close))) ++close;
    choose(split, samples, seed, id, close > 1 ? std::clamp<Index>(samples / 8, 1, 6 * close) : 1);

    const auto apart = [&](Index first, Index end, Index other_first, Index other_end) {
      Buffer<Index> used(rows + 1), kept;  // how many of the rows before each one the others use
      for (Index i = other_first; i < other_end; ++i) {
        const Span span = span_of(chosen_[i]);
        std::fill_n(&used[span.first + 1], span.length, 1);
      }
      std::partial_sum(used.begin(), used.end(), used.begin());
      for (Index i = first; i < end; ++i) {
        const Span span = span_of(chosen_[i]);
        if (used[span.first + span.length] == used[span.first]) kept.push_back(chosen_[i]);
      }
      return kept;
    };
    Buffer<Index> trains = apart(0, training_, training_, chosen_.size());
    const bool too_few = split.kind_ == Split::Kind::Bootstrap && 2 * trains.size() < training_;
    if (too_few) trains = apart(0, training_, 0, 0);
    const Buffer<Index> validates = apart(training_, chosen_.size(), 0, too_few ? training_ : 0);
    training_ = trains.size();
    validation_ = validates.size();
    chosen_ = std::move(trains);
    for (const Index sample : validates) chosen_.push_back(sample);
  }

  /// Orders the training samples by `random` alone, whatever order they were in.
  void shuffle(Random random) {
    shuffled_.resize(training_ + validation_);
    const Index* chosen = chosen_.empty() ? nullptr : chosen_.data();
    shuffle_into(shuffled_.data(), chosen, training_, random);
    for (Index i = training_; i < shuffled_.size(); ++i) shuffled_[i] = chosen ? chosen[i] : i;
  }

  Index training() const { return training_; }
  Index validation() const { return validation_; }

  /// The samples in order, or null where that is 0, 1, 2, ...
  const Index* order() const {
    if (!shuffled_.empty()) return shuffled_.data();
    return chosen_.empty() ? nullptr : chosen_.data();
  }

  Index operator[](Index i) const { return order() ? order()[i] : i; }

 private:
  void resample(Index samples, Index block, Random random) {
    const Index blocks = groups_of(block, samples);
    Buffer<char> drawn(blocks);
    for (Index draw = 0; draw < blocks; ++draw) {
      const Index b = random.below(blocks);
      drawn[b] = 1;
      for (Index i = b * block; i < std::min(samples, (b + 1) * block); ++i) chosen_.push_back(i);
    }
    training_ = chosen_.size();
    for (Index i = 0; i < samples; ++i) {
      if (drawn[i / block] == 0) chosen_.push_back(i);
    }
    validation_ = chosen_.size() - training_;
  }

  Buffer<Index> chosen_, shuffled_;
  Index training_ = 0;
  Index validation_ = 0;
};

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA

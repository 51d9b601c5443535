// Who trains which chunk.
#pragma once

#include <manynets/core/config.hpp>

#include <functional>
#include <optional>
#include <utility>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

/// Hands out the tickets 0, 1, 2, ..., each once, and adds up the finished work. A worker draws
/// until a ticket lies past its last chunk. Its calls may come from any thread, one at a time.
class Dealer {
 public:
  virtual ~Dealer() = default;
  /// Empty once the job is to stop.
  virtual std::optional<Index> draw() = 0;
  virtual void finished(Index models, Index samples) = 0;
};

/// Told of more finished work; returns whether to go on.
using OnFinished = std::function<bool(Index models, Index samples)>;

class LocalDealer final : public Dealer {
 public:
  explicit LocalDealer(OnFinished on_finished) : on_finished_(std::move(on_finished)) {}

  std::optional<Index> draw() override {
    return stopped_ ? std::nullopt : std::optional<Index>(next_++);
  }
  void finished(Index models, Index samples) override {
    if (!on_finished_(models, samples)) stop();
  }
  void stop() { stopped_ = true; }

 private:
  OnFinished on_finished_;
  Index next_ = 0;
  bool stopped_ = false;
};

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA

// Why a model could not train.
#pragma once

#include <manynets/core/error.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Plain data, which becomes words only when someone asks.
struct Flaw {
  enum Kind : std::uint8_t {
    none,
    // Bad data
    input,
    target,
    weight,
    class_label,
    probability,
    label,
    constant,
    // No data
    no_rows,
    no_samples,
    no_targets,
    // Divergence
    loss,
    validation_loss,
    update,
    // A failed check
    fresh_loss,
    residual,
    gap,
    leaves
  };

  Kind kind = none;
  Index row = 0, column = 0;
  double value = 0;
  Index classes = 0;

  constexpr explicit operator bool() const { return kind != none; }

  /// Rows, columns and classes count from `first`.
  MANYNETS_NOINLINE std::string words(Index first = 0) const {
    const auto cell = [&](const char* what) {
      return text("row ", first + row, " has ", value, " in ", what, " column ", first + column,
                  ", but ");
    };
    switch (kind) {
      case none:
        break;
      case input:
        return cell("input") + "an input must be finite";
      case target:
        return cell("target") + "a target must be finite, or NaN if it is missing";
      case weight:
        return text("row ", first + row, " has the weight ", value,
                    ", but a weight must be finite");
      case class_label:
        return text(cell("target"), "a class must be a whole number from ", first, " to ",
                    first + classes - 1);
      case probability:
        return cell("target") + "a probability must be from 0 to 1";
      case label:
        return cell("target") + "the loss does not accept that";
      case constant:
        return text("constant ", column, " is ", value, ", but must be finite");
      case no_rows:
        return "its table has no rows";
      case no_samples:
        return text("its ", row, " rows leave no sample to train on");
      case no_targets:
        return "no training sample has a target with a weight above 0";
      case loss:
        return text("its loss became ", value);
      case validation_loss:
        return text("its validation loss became ", value);
      case update:
        return "a weight, a gradient or a moment became non-finite";
      case fresh_loss:
        return text("its loss on fresh points is ", value, ": draw more points");
      case residual:
        return text("its residual on fresh points is ", value, ", above residual_tolerance");
      case gap:
        return text("its value is off that of its own simulated policy by ", value,
                    ", above tolerance");
      case leaves:
        return text("at a limit of coordinate ", column, " its drift or volatility leads out");
    }
    return {};
  }
};

}  // namespace manynets::inline MANYNETS_ISA::detail

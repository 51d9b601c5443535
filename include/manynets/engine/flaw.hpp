// Why a model could not train.
#pragma once

#include <manynets/core/error.hpp>
#include <manynets/data/table.hpp>

#include <cmath>

namespace manynets::inline MANYNETS_ISA::detail {

/// Plain data, which becomes words only when someone asks.
struct Flaw {
  enum Kind : std::uint8_t {
    none,
    // Bad data
    input,
    category,
    target,
    weight,
    class_label,
    probability,
    count,
    label,
    constant,
    state,
    // No data
    no_rows,
    no_samples,
    no_targets,
    // Divergence
    loss,
    validation_loss,
    update,
    guess,
    // A failed check
    fresh_loss,
    residual,
    gap,
    leaves,
    kink,
    local_misfit,
    policy_error,
    value_error,
    local_optimum,
    unconfirmed
  };

  Kind kind = none;
  Index row = 0, column = 0;
  double value = 0;
  Index classes = 0;
  std::uint8_t coordinates = 0;  // of the point that it names, or 4 for more than `place` holds
  float place[3]{};
  bool held_out = false;  // it lies in the caller's own validation data

  constexpr explicit operator bool() const { return kind != none; }

  /// Rows, columns and classes count from `first`.
  MANYNETS_NOINLINE std::string words(Index first = 0, const ColumnNames& names = {}) const {
    const auto in_row = [&] {
      return text(held_out ? "in its validation data, row " : "row ", first + row);
    };
    const auto cell = [&](const char* what) {
      const auto& own = kind == input || kind == category ? names.inputs : names.targets;
      return text(in_row(), " has ", value, " in ", what, " column ", first + column,
                  column < std::ssize(own) ? text(" (", own[to_size(column)], ')') : "", ", but ");
    };
    const auto near_place = [&] {
      std::string list = " near (";
      for (int i = 0; i < coordinates; ++i)
        list += text(i > 0 ? ", " : "", i < 3 ? text(rounded(place[i], 4)) : "...");
      return list + ')';
    };
    switch (kind) {
      case none:
        break;
      case input:
        return cell("input") + "an input must be finite";
      case category:
        return text(cell("input"), "a category must be a whole number from 0 to ", classes - 1);
      case target:
        return cell("target") + "a target must be finite, or NaN if it is missing";
      case weight:
        return text(in_row(), " has the weight ", value, ", but a weight must be finite");
      case class_label:
        return text(cell("target"), "a class must be a whole number from ", first, " to ",
                    first + classes - 1);
      case probability:
        return cell("target") + "a probability must be from 0 to 1";
      case count:
        return cell("target") + "this loss needs targets of at least 0";
      case label:
        return cell("target") + "the loss does not accept that";
      case constant:
        return text("constant ", column, " is ", value, ", but must be finite");
      case state:
        return text("its row of states holds ", value, ", but a state must be finite");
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
      case guess:
        return "the policy or the residual of its guess is not finite" + near_place() +
               ": the guess needs the slope and the curvature of V";
      case fresh_loss:
        return text("its loss on fresh points is ", value, ": draw more points");
      case residual:
        return text("its residual on fresh points is ", rounded(value, 2),
                    ", above residual_tolerance, and is largest", near_place());
      case gap:
        return text("its value is off that of its own simulated policy by ", rounded(value, 2),
                    ", above tolerance");
      case leaves:
        return text("at a limit of coordinate ", column, " its drift or volatility leads out");
      case kink:
        return "its guess, unit or features have a kink" + near_place() + ", which shocks cross";
      case local_misfit:
      case policy_error:
        return text("its policy may be off by ", rounded(value, 2), near_place(),
                    ", above policy_tolerance",
                    kind == local_misfit ? ": V may have a kink there" : "");
      case value_error:
        return text("its value may be off by ", rounded(value, 2), near_place(),
                    ", above three times tolerance");
      case local_optimum:
        return text("on a wider range its value is higher by ", rounded(value, 2), near_place(),
                    ": draw points from a wider range");
      case unconfirmed:
        return "no second solution could be found to compare it with";
    }
    return {};
  }

 private:
  static double rounded(double x, int digits) {
    if (x == 0 || !std::isfinite(x)) return x;
    const double unit = std::pow(10, std::floor(std::log10(std::abs(x))) + 1 - digits);
    return std::round(x / unit) * unit;
  }
};

}  // namespace manynets::inline MANYNETS_ISA::detail

// Nets, losses and optimizers that are chosen at run time.
#pragma once

#include <manynets/manynets.hpp>
#include <manynets/runtime/loss.hpp>
#include <manynets/runtime/net.hpp>
#include <manynets/runtime/optimizer.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define MANYNETS_RUNTIME(X, T)                                     \
  X(data_evaluator<runtime::Net, T, Order::Rows, AnyLoss<T>>)      \
  X(data_evaluator<runtime::Net, T, Order::Series, AnyLoss<T>>)    \
  X(data_evaluator<runtime::Net, T, Order::Sequences, AnyLoss<T>>) \
  X(predict_fleet<runtime::Net, T, RowView<T, Order::Rows>>)       \
  X(predict_fleet<runtime::Net, T, RowView<T, Order::Series>>)     \
  X(predict_fleet<runtime::Net, T, WindowView<T>>)                 \
  X(predict_fleet<runtime::Net, T, SequenceView<T>>)               \
  X(predict_model<runtime::Net, T>)                                \
  X(any_loss<T, runtime::Loss>)
// NOLINTEND(bugprone-macro-parentheses)
MANYNETS_PRECOMPILED(MANYNETS_RUNTIME)

}  // namespace manynets::inline MANYNETS_ISA::detail

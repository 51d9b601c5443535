// Sources: the ways to cut tables into samples.
#pragma once

#include <manynets/data/dataset.hpp>

namespace manynets::inline MANYNETS_ISA {

/// Which rows of a sample are scored and predicted.
enum class Targets : std::uint8_t { Last, Every };

/// How a source's samples relate to each other.
enum class Order : std::uint8_t {
  Rows,       ///< each is one independent row
  Series,     ///< sample i is row i, and they follow each other in time
  Sequences,  ///< each is a run of rows that starts from zero state
};

/// What holds for all of a source's models. It must not depend on their data.
struct Reading {
  /// The rows between two updates of a series, or the usual length of a sequence.
  Index steps = 1;
  Targets targets = Targets::Every;
  bool equal_lengths = true;  ///< every sequence has exactly `steps` rows
};

/// What the trainers and `predict` read. `table(k)` must stay valid during the call, and the
/// spans must lie within it and not be empty. It is used from several threads at once.
template <class S>
concept Source = requires(const S& source, Index k, const Table<typename S::Scalar>& table) {
  { S::order } -> std::convertible_to<Order>;
  { source.reading() } -> std::same_as<Reading>;
  { source.size() } -> std::convertible_to<Index>;
  { source.table(k) } -> std::same_as<const Table<typename S::Scalar>&>;
  { source.samples(table) } -> std::convertible_to<Index>;
  { source.sample(table, k) } -> std::same_as<Span>;
};

struct SeriesOptions {
  Count truncation = 1;  ///< rows for each update; gradients stop there
};

struct WindowOptions {
  Count length = 0;  ///< must be given
  Count stride = 1;
  Targets targets = Targets::Last;
};

struct SequenceOptions {
  Targets targets = Targets::Last;
};

namespace detail {

template <Real T, Order O>
class View {
 public:
  using Scalar = T;
  static constexpr Order order = O;

  View(const Dataset<T>& data, Reading reading) : data_(&data), reading_(reading) {}

  Reading reading() const { return reading_; }
  Index size() const { return data_->size(); }
  const Table<T>& table(Index k) const { return data_->table(k); }

 private:
  const Dataset<T>* data_;
  Reading reading_;
};

template <Real T, Order O>
struct RowView : View<T, O> {
  using View<T, O>::View;

  Index samples(const Table<T>& table) const { return table.rows; }
  Span sample(const Table<T>& /*table*/, Index i) const { return {i, 1}; }
};

template <Real T>
struct WindowView : View<T, Order::Sequences> {
  Index stride;

  Index samples(const Table<T>& table) const {
    const Index spare = table.rows - this->reading().steps;
    return spare < 0 ? 0 : spare / stride + 1;
  }
  Span sample(const Table<T>& /*table*/, Index i) const {
    return {i * stride, this->reading().steps};
  }
};

template <Real T>
struct SequenceView : View<T, Order::Sequences> {
  using View<T, Order::Sequences>::View;

  Index samples(const Table<T>& table) const {
    return table.ends.empty() ? std::min<Index>(table.rows, 1) : std::ssize(table.ends);
  }
  Span sample(const Table<T>& table, Index i) const {
    if (table.ends.empty()) return {0, table.rows};
    const Index first = i == 0 ? 0 : table.ends[to_size(i - 1)];
    return {first, table.ends[to_size(i)] - first};
  }
};

/// A dataset by itself is independent rows.
template <Real T>
RowView<T, Order::Rows> as_source(const Dataset<T>& data) {
  return {data, {}};
}
template <Source S>
const S& as_source(const S& source) {
  return source;  // NOLINT(bugprone-return-const-ref-from-parameter): callers hold the source
}

template <class D>
concept Data = requires(const D& data) { as_source(data); };

template <Data D>
using SourceOf = std::remove_cvref_t<decltype(as_source(std::declval<const D&>()))>;

}  // namespace detail

/// Each model's rows are one sequence. State is carried along it and reset each epoch, and there is
/// one update for every `truncation` rows. Nothing is shuffled, and the batch size is not used.
template <Real T>
detail::RowView<T, Order::Series> series(const Dataset<T>& data,
                                         const SeriesOptions& options = {}) {
  return {data, {.steps = options.truncation.checked("series.truncation", 1)}};
}

/// Each window of rows is a sample that starts from zero state. Nothing is copied.
template <Real T>
detail::WindowView<T> windows(const Dataset<T>& data, const WindowOptions& options) {
  return {{data, {options.length.checked("windows.length", 1), options.targets}},
          options.stride.checked("windows.stride", 1)};
}

/// Each sequence that `TableOptions::lengths` marks is a sample that starts from zero state.
template <Real T>
detail::SequenceView<T> sequences(const Dataset<T>& data, const SequenceOptions& options = {}) {
  return {data, {.steps = 32, .targets = options.targets, .equal_lengths = false}};
}

// A view borrows its dataset, so give the dataset a name first.
template <Real T>
void series(const Dataset<T>&& temporary_dataset, const SeriesOptions& = {}) = delete;
template <Real T>
void windows(const Dataset<T>&& temporary_dataset, const WindowOptions&) = delete;
template <Real T>
void sequences(const Dataset<T>&& temporary_dataset, const SequenceOptions& = {}) = delete;

}  // namespace manynets::inline MANYNETS_ISA

// Any source behind virtual calls, so that training is compiled once for all of them.
#pragma once

#include <manynets/data/source.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

template <Real T>
class AnySource {
 public:
  const Order order;
  const Reading reading;
  const Index size;
  const bool plain_rows;  // sample i is known to be row i

  AnySource(const AnySource&) = delete;
  AnySource& operator=(const AnySource&) = delete;
  virtual ~AnySource() = default;

  virtual const Table<T>& table(Index k) const = 0;
  virtual Index samples(const Table<T>& table) const = 0;
  /// Sets `spans[i]` to sample `picks[i]` of `tables[i]`, for each i below `count`.
  virtual void find(const Table<T>* const* tables, const Index* picks, Index count,
                    Span* spans) const = 0;

  Span sample(const Table<T>& table, Index i) const {
    const Table<T>* const one = &table;
    Span span{i, 1};
    if (!plain_rows) find(&one, &i, 1, &span);
    return span;
  }

  /// Refuses a source that does not fit `models` nets of this shape. `targets` < 0 takes any.
  MANYNETS_NOINLINE void check(Index models, Index inputs, Index targets,
                               const char* noun = "table") const {
    require(size == models, text("the number of ", noun, 's'), size,
            "must be the number of models, ", models);
    Count(reading.steps).checked("Reading.steps", 1);
    for (Index k = 0; k < models; ++k) {
      const Table<T>& own = table(k);
      if (own.rows == 0) continue;
      if (order == Order::Series) {
        const Index count = samples(own);
        require(count == own.rows && sample(own, 0).first == 0, "the number of samples of a series",
                count, "they must be its table's ", own.rows, " rows, in order");
      }
      if (own.inputs.count != inputs) {
        refuse(text("the number of input columns of ", noun, ' ', k), own.inputs.count,
               "the net takes ", inputs, " (a row is a sample)");
      }
      if (targets >= 0 && own.targets.count != targets) {
        refuse(text("the number of target columns of ", noun, ' ', k), own.targets.count,
               "this net and loss need ", targets);
      }
    }
  }

 protected:
  template <Source S>
  explicit AnySource(const S& source)
      : order(S::order),
        reading(source.reading()),
        size(source.size()),
        plain_rows(std::same_as<S, RowView<T, S::order>>) {}
};

/// Borrows the source.
template <Source S, Real T = typename S::Scalar>
class SourceAs final : public AnySource<T> {
 public:
  explicit SourceAs(const S& source) : AnySource<T>(source), source_(source) {}

  const Table<T>& table(Index k) const override { return source_.table(k); }
  Index samples(const Table<T>& table) const override { return source_.samples(table); }
  void find(const Table<T>* const* tables, const Index* picks, Index count,
            Span* spans) const override {
    for (Index i = 0; i < count; ++i) spans[i] = source_.sample(*tables[i], picks[i]);
  }

 private:
  const S& source_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

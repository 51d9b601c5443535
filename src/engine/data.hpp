// Datasets and their views.
#pragma once

#include <manynets/scale/tables.hpp>

#include "options.hpp"

namespace capi::inline MANYNETS_ISA {

/// The table with its matrices checked, and no targets as no columns.
inline mn_table checked_table(mn_table table) {
  const mn_matrix& x = given_matrix(&table.inputs, "inputs");
  require(x.rows == 0 || x.columns > 0, "the number of input columns", 0, "must be at least 1");
  const mn_matrix& y = table.targets;
  if (!y.data && y.type == 0 && y.rows == 0 && y.columns == 0) {
    table.targets = {nullptr, x.type, x.rows, 0, 0, 1};
  }
  given_matrix(&table.targets, "targets");
  return table;
}

inline mn::TableOptions table_options(const mn_table& table) {
  for (const auto& [name, numbers] :
       {std::pair{"weights", table.weights}, {"lengths", table.lengths}}) {
    require(numbers.value == 0, name, numbers.value, "must be a list");
    if (numbers.list && numbers.count == 0 && table.inputs.rows > 0) {
      refuse(text("the length of ", name), 0, "a list that is given must not be empty");
    }
  }
  return {.weights = list_of(table.weights, "weights"),
          .lengths = list_of(table.lengths, "lengths")};
}

template <mn::Real T>
mn::ModelData<T> copy_of_table(const mn_table& checked) {
  return {copy_of<RowMatrix<T>>(checked.inputs), copy_of<RowMatrix<T>>(checked.targets),
          table_options(checked)};
}

template <mn::Real T>
struct DatasetOf final : Dataset {
  mn::Dataset<T> own;

  void add(const mn_table& given) override {
    const mn_table table = checked_table(given);
    if (table.borrow == 0) {
      const mn::ModelData<T> copy = copy_of_table<T>(table);
      return own.add(copy.inputs, copy.targets, copy.options);
    }
    for (const mn_matrix& m : {table.inputs, table.targets}) {
      require(m.type == type_of<T>, "the type of a borrowed matrix", type_name(m.type),
              "must be the dataset's, ", type_name(type_of<T>));
    }
    own.borrow(map_of<T>(table.inputs), map_of<T>(table.targets), table_options(table));
  }

  void repeat(std::int64_t position, std::int64_t count) override { own.repeat(position, count); }
  std::int64_t size() const override { return own.size(); }
};

/// What a loader adds its table to.
template <mn::Real T>
struct LoadedTable final : Dataset {
  std::optional<mn::ModelData<T>> table;

  void add(const mn_table& given) override {
    require_first();
    table = copy_of_table<T>(checked_table(given));
  }
  void repeat(std::int64_t position, std::int64_t count) override {
    mn::detail::require_position(position, size());
    if (count != 0) require_first();
  }
  std::int64_t size() const override { return table.has_value(); }

 private:
  void require_first() const {
    require(!table, "the number of tables from one call of a loader", "more", "must be 1");
  }
};

template <mn::Real T>
mn::Loader<T> loader_of(Session& session) {
  require(session.callbacks().load != nullptr, "the callback load", "null", "must be given");
  return [&session](std::uint64_t id) {
    const auto into = std::make_shared<LoadedTable<T>>();
    session.load(id, into);
    return std::move(Writing<LoadedTable<T>>(into)->table).value();
  };
}

/// `object` as this module's `Own`, which it is unless its number type differs.
template <class Own, mn::Real T, class X>
Own& same_type(X& object, const char* name) {
  auto* own = dynamic_cast<Own*>(&object);
  if (own == nullptr) refuse(name, "of another type", "must hold ", type_name(type_of<T>), "s");
  return *own;
}

/// Calls `body` with a function that makes this view of a dataset.
template <mn::Real T, class Body>
auto with_view(const mn_view& view, const Body& body) {
  using Data = const mn::Dataset<T>&;
  const auto targets = given_choice<mn::Targets>(view.targets, "the view's targets", MN_EVERY);
  switch (given_choice<int>(view.kind, "the view's kind", MN_SEQUENCES)) {
    case MN_SERIES:
      return body([&](Data data) { return mn::series(data, {view.truncation}); });
    case MN_WINDOWS:
      return body(
          [&](Data data) { return mn::windows(data, {view.length, view.stride, targets}); });
    case MN_SEQUENCES:
      return body([&](Data data) { return mn::sequences(data, {targets}); });
    default:
      return body(mn::detail::AsRows{});
  }
}

template <mn::Real T, class Body>
auto with_source(const Samples& samples, const Body& body) {
  const auto& data = same_type<const DatasetOf<T>, T>(samples.data, "the dataset").own;
  return with_view<T>(samples.view, [&](const auto& view) { return body(view(data)); });
}

/// About the multiplications in a forward pass over these samples.
template <class S>
double operations_in(const S& source, const mn::Architecture& net) {
  double rows = 0;
  for (Index k = 0; k < source.size(); ++k) rows += static_cast<double>(source.table(k).rows);
  const Index passes = S::order == mn::Order::Sequences ? source.reading().steps : 1;
  return rows * static_cast<double>(passes) * static_cast<double>(net.parameters + 100);
}

}  // namespace capi::inline MANYNETS_ISA

// Datasets, from cell arrays, from the pages of arrays, and from matrices that all models share.
#include <algorithm>

#include "commands.hpp"

namespace gateway {
namespace {

/// The parts of one table, or of many.
struct Parts {
  explicit Parts(Arguments& in)
      : inputs(in.take("X")),
        targets(in.take("Y")),
        options(in.options()),
        weights(options.field("Weights")),
        lengths(options.field("Lengths")) {}

  Value inputs, targets, options, weights, lengths;
};

bool is_shared(const Value& part) { return !part.is_cell() && part.pages() == 1; }
std::size_t tables_in(const Value& part) { return part.is_cell() ? part.count() : part.pages(); }

Matrix matrix_of(const Value& part, std::size_t k) {
  return part.is_cell() ? part.cell(k).matrix() : part.page(is_shared(part) ? 0 : k);
}

Value list_in(const Value& part, std::size_t k) { return part.is_cell() ? part.cell(k) : part; }

void add(mn_dataset data, const Matrix& inputs, const Matrix& targets, const Value& weights,
         const Value& lengths) {
  mn_table table = MN_TABLE_INIT;
  table.inputs = inputs.view();
  table.targets = targets.view();
  std::vector<double> weight_list, length_list;
  if (!weights.absent()) {
    weight_list = weights.numbers();
    table.weights = {0, list_of(weight_list), count_of(weight_list)};
  }
  if (!lengths.absent()) {
    length_list = lengths.numbers();
    table.lengths = {0, list_of(length_list), count_of(length_list)};
  }
  CHECKED(mn_dataset_add, data, &table);
}

void add_all(mn_dataset data, const Parts& parts) {
  const Value given_count = parts.options.field("Count");
  std::int64_t count = given_count.given() ? given_count.integer() : -1;
  if (given_count.given() && count < 0) given_count.reject("must be at least 0");
  bool all_shared = true;
  for (const Value* part : {&parts.inputs, &parts.targets, &parts.weights, &parts.lengths}) {
    if (is_shared(*part)) continue;
    all_shared = false;
    if (count < 0) count = static_cast<std::int64_t>(tables_in(*part));
    if (tables_in(*part) != to_size(count)) {
      part->reject("must have " + std::to_string(count) + " tables, one for each model");
    }
  }
  if (count < 0) count = 1;
  const std::int64_t copies = all_shared ? std::min<std::int64_t>(count, 1) : count;
  for (std::size_t k = 0; k < to_size(copies); ++k) {
    add(data, matrix_of(parts.inputs, k),
        parts.targets.absent() ? Matrix() : matrix_of(parts.targets, k), list_in(parts.weights, k),
        list_in(parts.lengths, k));
  }
  if (count > copies) CHECKED(mn_dataset_repeat, data, std::int64_t{0}, count - copies);
}

std::int64_t size_of(mn_dataset data) {
  std::int64_t tables = 0;
  CHECKED(mn_dataset_size, data, &tables);
  return tables;
}

Results create(Arguments& in) {
  const Parts parts(in);
  const std::int64_t type = read_precision(parts.options);
  Owned data;
  CHECKED(mn_dataset_create, type, &data.handle);
  if (!parts.inputs.absent() || !parts.targets.absent()) add_all(data.handle, parts);
  const Results results = {handle_value(data.handle), precision_name(type)};
  data.handle = 0;
  return results;
}

Results add_one(Arguments& in) {
  const mn_dataset data = in.handle("the dataset");
  add_table(data, in);
  return {};
}

Results repeat(Arguments& in) {
  const mn_dataset data = in.handle("the dataset");
  const std::int64_t position = in.take("the table's position").position(size_of(data));
  CHECKED(mn_dataset_repeat, data, position, in.take("count").integer());
  return {};
}

Results size(Arguments& in) { return {scalar(size_of(in.handle("the dataset")))}; }

}  // namespace

void add_table(mn_dataset data, Arguments& in) {
  const Parts parts(in);
  add(data, parts.inputs.matrix(), parts.targets.absent() ? Matrix() : parts.targets.matrix(),
      parts.weights, parts.lengths);
}

Commands data_commands() {
  return {{"dataset_create", create},
          {"dataset_add", add_one},
          {"dataset_repeat", repeat},
          {"dataset_size", size}};
}

}  // namespace gateway

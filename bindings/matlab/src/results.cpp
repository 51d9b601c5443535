#include "results.hpp"

#include <algorithm>

#include "library.hpp"
#include "options.hpp"

namespace gateway {
namespace {

template <class From, class To>
void copy_as(const mn_matrix& from, const mn_matrix& to) {
  const auto* source = static_cast<const From*>(from.data);
  auto* target = static_cast<To*>(to.data);
  // The library's rows are the interpreter's columns, so a few rows at a time stay in the cache.
  constexpr std::int64_t band = 16;
  for (std::int64_t first = 0; first < to.rows; first += band) {
    const std::int64_t end = std::min(first + band, to.rows);
    for (std::int64_t j = 0; j < to.columns; ++j) {
      for (std::int64_t i = first; i < end; ++i) {
        target[i * to.row_stride + j * to.column_stride] =
            static_cast<To>(source[i * from.row_stride + j * from.column_stride]);
      }
    }
  }
}

template <class Number>
mxArray* column(const mn_report_info& report, Number mn_outcome::* field) {
  const NewMatrix result(MN_DOUBLE, report.count, 1);
  for (std::int64_t k = 0; k < report.count; ++k) {
    static_cast<double*>(result.view.data)[k] = static_cast<double>(report.outcomes[k].*field);
  }
  return result.array;
}

mxArray* status_name(const mn_outcome& outcome) {
  return text(LIBRARY(mn_status_name)(outcome.status));
}

void add_work(Fields& fields, const mn_report_info& report) {
  fields.emplace_back("Warning", text(report.warning));
  fields.emplace_back("Seconds", scalar(report.seconds));
  fields.emplace_back("Samples", scalar(report.samples));
  fields.emplace_back("Plan",
                      record({{"Layout", text(fit_choice("layout", report.layout))},
                              {"Threads", scalar(report.threads)},
                              {"ThreadsPerModel", scalar(report.threads_per_model)},
                              {"Sharing", text(fit_choice("sharing", report.sharing))},
                              {"InstructionSet", text(LIBRARY(mn_instruction_set)())},
                              {"Lanes", scalar(report.lanes)},
                              {"Reason", text(report.reason)},
                              {"Precision", text(fit_choice("precision", report.precision))}}));
}

}  // namespace

NewMatrix::NewMatrix(std::int64_t type, std::int64_t rows, std::int64_t columns)
    : array(mxCreateNumericMatrix(static_cast<mwSize>(rows), static_cast<mwSize>(columns),
                                  type == MN_FLOAT ? mxSINGLE_CLASS : mxDOUBLE_CLASS, mxREAL)),
      view(Matrix(array, 0).view()) {}

void copy(const mn_matrix& from, const mn_matrix& to) {
  if (from.type == MN_FLOAT) {
    (to.type == MN_FLOAT ? copy_as<float, float> : copy_as<float, double>)(from, to);
  } else {
    (to.type == MN_FLOAT ? copy_as<double, float> : copy_as<double, double>)(from, to);
  }
}

void assign(const Value& from, const mn_matrix& to) {
  const Matrix matrix = from.matrix();
  if (matrix.view().rows != to.rows || matrix.view().columns != to.columns) {
    from.reject("must be " + std::to_string(to.rows) + "x" + std::to_string(to.columns));
  }
  copy(matrix.view(), to);
}

mxArray* copy_of(const mn_matrix& matrix) {
  const NewMatrix result(matrix.type, matrix.rows, matrix.columns);
  copy(matrix, result.view);
  return result.array;
}

mxArray* text(const std::string& words) { return mxCreateString(words.c_str()); }

mxArray* precision_name(std::int64_t type) { return text(type == MN_FLOAT ? "single" : "double"); }

mxArray* handle_value(mn_handle handle) {
  mxArray* array = mxCreateNumericMatrix(1, 1, mxUINT64_CLASS, mxREAL);
  *static_cast<std::uint64_t*>(mxGetData(array)) = handle;
  return array;
}

mxArray* id_column(const std::vector<std::uint64_t>& ids) {
  const bool small = std::all_of(ids.begin(), ids.end(),
                                 [](std::uint64_t id) { return id <= std::uint64_t{1} << 53; });
  mxArray* array = mxCreateNumericMatrix(static_cast<mwSize>(ids.size()), 1,
                                         small ? mxDOUBLE_CLASS : mxUINT64_CLASS, mxREAL);
  void* data = mxGetData(array);
  for (std::size_t k = 0; k < ids.size(); ++k) {
    if (small) {
      static_cast<double*>(data)[k] = static_cast<double>(ids[k]);
    } else {
      static_cast<std::uint64_t*>(data)[k] = ids[k];
    }
  }
  return array;
}

mxArray* logical_column(const std::vector<std::uint8_t>& flags) {
  mxArray* array = mxCreateLogicalMatrix(static_cast<mwSize>(flags.size()), 1);
  std::copy(flags.begin(), flags.end(), mxGetLogicals(array));
  return array;
}

mxArray* names_of(const mn_names& names) {
  const auto row = [](const char* const* list, std::int64_t count) -> mxArray* {
    mxArray* cells = mxCreateCellMatrix(1, static_cast<mwSize>(count));
    for (std::int64_t i = 0; i < count; ++i)
      mxSetCell(cells, static_cast<mwIndex>(i), text(list[i]));
    return cells;
  };
  return record({{"InputNames", row(names.inputs, names.input_count)},
                 {"TargetNames", row(names.targets, names.target_count)}});
}

mxArray* record(const Fields& fields) {
  std::vector<const char*> names(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) names[i] = fields[i].first;
  mxArray* result = mxCreateStructMatrix(1, 1, static_cast<int>(names.size()), names.data());
  for (const auto& field : fields) mxSetField(result, 0, field.first, field.second);
  return result;
}

mxArray* epoch_event(std::int64_t position, const mn_outcome& outcome) {
  return record({{"Position", scalar(position + 1)},
                 {"Id", id_column({outcome.id})},
                 {"Status", status_name(outcome)},
                 {"Epochs", scalar(outcome.epochs)},
                 {"Steps", scalar(outcome.steps)},
                 {"Loss", scalar(outcome.loss)},
                 {"ValidationLoss", scalar(outcome.validation_loss)},
                 {"BestEpoch", scalar(outcome.best_epoch)},
                 {"BestLoss", scalar(outcome.best_loss)}});
}

mn_report_info describe_report(mn_report report) {
  mn_report_info info = MN_REPORT_INFO_INIT;
  CHECKED(mn_report_describe, report, &info);
  return info;
}

Fields outcome_columns(const mn_report_info& report) {
  const mn_outcome* outcomes = report.outcomes;
  std::vector<std::uint64_t> ids(to_size(report.count));
  for (std::size_t k = 0; k < ids.size(); ++k) ids[k] = outcomes[k].id;
  return {{"Id", id_column(ids)},
          {"Status",
           cell_column(report.count, [&](std::int64_t k) { return status_name(outcomes[k]); })},
          {"Reason",
           cell_column(report.count, [&](std::int64_t k) { return text(outcomes[k].reason); })},
          {"Epochs", column(report, &mn_outcome::epochs)},
          {"Steps", column(report, &mn_outcome::steps)},
          {"Loss", column(report, &mn_outcome::loss)},
          {"ValidationLoss", column(report, &mn_outcome::validation_loss)},
          {"BestEpoch", column(report, &mn_outcome::best_epoch)},
          {"BestLoss", column(report, &mn_outcome::best_loss)}};
}

mxArray* fit_report(mn_report report, bool with_history) {
  const mn_report_info info = describe_report(report);
  Fields fields = outcome_columns(info);
  if (with_history) {
    fields.emplace_back("History", cell_column(info.count, [&](std::int64_t k) {
                          mn_matrix history{};
                          CHECKED(mn_report_history, report, k, &history);
                          return copy_of(history);
                        }));
  }
  add_work(fields, info);
  return record(fields);
}

mxArray* stream_report(mn_report report) {
  const mn_report_info info = describe_report(report);
  Fields fields = {{"Trained", scalar(info.trained)},
                   {"Kept", scalar(info.kept)},
                   {"Repaired", scalar(info.repaired)},
                   {"Unchecked", scalar(info.unchecked)},
                   {"Failed", scalar(info.failed)},
                   {"Failures", record(outcome_columns(info))},
                   {"Interrupted", mxCreateLogicalScalar(info.interrupted != 0)}};
  add_work(fields, info);
  return record(fields);
}

}  // namespace gateway

// manynets._forecast: the forecaster on arrays. manynets._forecasting is its public face.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <csignal>
#include <iostream>

#include "forecast/command.hpp"
#include "forecast/files.hpp"
#include "keywords.hpp"
#include "labels.hpp"
#include "support/text.hpp"

namespace forecast::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

struct Stop {
  std::atomic<bool> flag = false;
};

/// A `csv::Frame` from a Python `Table`, with the arrays that it points into.
class HeldFrame : public Given {
 public:
  explicit HeldFrame(nb::handle table) {
    const auto get = [&]<class T>(const char* name, T& out) {
      out = nb::cast<T>(table.attr(name));
    };
    get("name", frame.name);
    get("key_names", frame.columns.keys);
    get("time_names", frame.time_columns);
    get("target_name", frame.columns.target);
    get("feature_names", frame.columns.features);
    get("keys", frame.keys);
    get("time_cells", frame.time_cells);
    for (const std::string& name : frame.time_columns)
      frame.columns.time += (frame.columns.time.empty() ? "" : ",") + name;
    rows_ = nb::len(nb::handle(table.attr("groups")));
    frame.groups = view<std::int64_t>(table.attr("groups"));
    frame.times = view<std::int64_t>(table.attr("times"));
    for (const nb::handle change : table.attr("zone"))
      frame.zone.push_back({nb::cast<std::int64_t>(change[0]), nb::cast<int>(change[1])});
    for (const nb::handle given : table.attr("values")) {
      csv::FrameColumn& column = frame.values.emplace_back();
      column.texts = nb::cast<std::vector<std::string>>(given.attr("texts"));
      column.categories = nb::cast<bool>(given.attr("categories"));
      if (column.texts.empty()) {
        column.numbers = view<float>(given.attr("cells"));
      } else {
        column.codes = view<std::int64_t>(given.attr("cells"));
      }
    }
  }

  TableSource source() {
    return [this](const csv::Columns&, const csv::Options& options) {
      return csv::read_frame(frame, options, index);
    };
  }

 private:
  template <class T>
  std::span<const T> view(nb::handle given) {
    const auto array =
        nb::cast<nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>>(given);
    if (array.size() != rows_) throw std::logic_error("the columns differ in length");
    arrays_.emplace_back(array);
    return {array.data(), rows_};
  }

  std::size_t rows_ = 0;
  std::vector<nb::ndarray<nb::ro>> arrays_;
};

template <class T>
nb::object to_numpy(std::vector<T>& values) {
  auto held = std::make_unique<std::vector<T>>(std::move(values));
  const nb::capsule owner(held.get(),
                          [](void* p) noexcept { delete static_cast<std::vector<T>*>(p); });
  std::vector<T>& kept = *held.release();
  return nb::ndarray<nb::numpy, T, nb::ndim<1>>(kept.data(), {kept.size()}, owner).cast();
}

nb::dict to_dict(Sheet& columns) {
  nb::dict out;
  for (SheetColumn& column : columns) {
    out[column.name.c_str()] = !column.texts.empty()    ? nb::cast(column.texts)
                               : !column.counts.empty() ? to_numpy(column.counts)
                                                        : to_numpy(column.numbers);
  }
  return out;
}

nb::dict to_dict(Answer& answer, Labels& labels) {
  nb::dict out;
  out["forecasts"] =
      to_dict(answer.settings.origins > 0 ? answer.validation.sheet : answer.forecasts);
  out["models"] = to_dict(answer.series);
  out["known_groups"] = to_numpy(labels.known_groups);
  out["new_groups"] = to_numpy(labels.new_groups);
  out["groups"] = to_numpy(labels.groups);
  out["times"] = to_numpy(labels.times);
  out["time_cells"] = labels.time_cells;
  out["order"] = to_numpy(labels.order);
  out["origins"] = to_numpy(labels.origins);
  out["origin_names"] = labels.origin_names;
  nb::list warnings;
  for (const csv::Diagnostic& warning : answer.remarks.warnings)
    warnings.append(apps::printable(warning.words(wording)));
  out["warnings"] = warnings;
  out["summary"] = answer.remarks.text(wording);
  return out;
}

/// The forecaster reports every mistake as a runtime_error, which becomes Python's `kind`.
template <class Work>
auto without_gil(PyObject* kind, const Work& work) {
  try {
    const nb::gil_scoped_release release;
    return work();
  } catch (const csv::Error& error) {
    PyErr_SetString(kind, apps::printable(error.diagnostic.words(wording)).c_str());
  } catch (const std::runtime_error& error) {
    PyErr_SetString(kind, apps::printable(error.what()).c_str());
  }
  throw nb::python_error();
}

/// Also gives the run's folder if it `keeps` the models, and else None.
nb::tuple run_on_frames(const nb::dict& keywords, nb::handle history, nb::handle future,
                        const Folder* earlier, bool keeps, Stop& stop) {
  HeldFrame past(history);
  const auto plan = future.is_none() ? nullptr : std::make_unique<HeldFrame>(future);
  Settings settings = settings_of(keywords);
  settings.columns = past.frame.columns;
  settings.stop = &stop.flag;
  Answer answer;
  Labels labels;
  std::unique_ptr<Folder> kept;
  without_gil(PyExc_ValueError, [&] {
    answer = settings.origins > 0
                 ? validate(settings, past.source())
                 : run(settings, past.source(), plan ? plan->source() : TableSource(),
                       earlier != nullptr ? &earlier->models() : nullptr);
    labels = labels_of(answer, past, plan.get());
    if (keeps) kept = std::make_unique<Folder>(answer);
  });
  return nb::make_tuple(to_dict(answer, labels), std::move(kept));
}

int main_of(const std::vector<nb::bytes>& arguments) {
  std::vector<std::string> words{"manynets-forecast"};
  for (const nb::bytes& argument : arguments) words.emplace_back(argument.c_str());
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  const nb::gil_scoped_release release;
  // The program puts back the handlers that it finds, but not their flags, which Polars' needs.
  struct sigaction interrupt{}, terminate{};
  ::sigaction(SIGINT, nullptr, &interrupt);
  ::sigaction(SIGTERM, nullptr, &terminate);
  const int status = command(static_cast<int>(words.size()), argv.data());
  ::sigaction(SIGINT, &interrupt, nullptr);
  ::sigaction(SIGTERM, &terminate, nullptr);
  std::cout.flush();
  return status;
}

void define(nb::module_& module) {
  using Path = std::filesystem::path;
  nb::class_<Stop>(module, "Stop").def(nb::init<>()).def("set", [](Stop& stop) {
    stop.flag = true;
  });
  nb::class_<Folder>(module, "Fitted")
      .def_static("load",
                  [](const Path& folder) {
                    return without_gil(PyExc_ValueError,
                                       [&] { return std::make_unique<Folder>(folder); });
                  })
      .def("save",
           [](const Folder& self, const Path& folder) {
             without_gil(PyExc_OSError, [&] { self.save(folder); });
           })
      .def("columns", [](const Folder& self) {
        const csv::Columns& columns = self.models().state.columns;
        return nb::make_tuple(columns.keys, columns.time, columns.target, columns.features);
      });
  module.def("check", [](const nb::dict& keywords) { settings_of(keywords); });
  module.def("run", &run_on_frames, "keywords"_a, "history"_a, "future"_a.none(),
             "earlier"_a.none(), "keeps"_a, "stop"_a);
  module.def("main", &main_of);
}

}  // namespace
}  // namespace forecast::python

NB_MODULE(_forecast, module) { forecast::python::define(module); }

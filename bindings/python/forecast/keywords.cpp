#include "keywords.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "table/option.hpp"

namespace forecast::python {
namespace {

namespace nb = nanobind;
using csv::Option;

std::string keyword_with(const std::string& name, const std::vector<std::string>& values) {
  if (name == "cross-validate") return "`origins`";
  return values.empty() ? '`' + name + '`' : name + '=' + csv::alternatives(values, "'");
}

/// Puts a keyword's value into an option's field.
struct Assign {
  const char* name;
  nb::handle value;

  void operator()(bool* field) const { cast(*field, "True or False"); }
  void operator()(std::string* field) const { cast(*field, "a text"); }
  void operator()(Option::Texts* field) const { cast(*field, "a list of texts"); }

  void operator()(Option::Shares* field) const {
    const char* const rule = "a list of numbers above 0 and below 1, such as [0.05, 0.95]";
    cast(*field, rule);
    if (!std::ranges::all_of(*field, [](double share) { return share > 0 && share < 1; }))
      throw nb::value_error(fault(rule).c_str());
  }

  void operator()(const Option::Whole& field) const {
    const std::string rule =
        "a whole number from " + std::to_string(field.least) + " to " + std::to_string(field.most);
    if (nb::isinstance<nb::bool_>(value) || !nb::hasattr(value, "__index__"))
      throw nb::type_error(fault(rule).c_str());
    const nb::object number = value.attr("__index__")();
    if (number < nb::int_(field.least) || number > nb::int_(field.most))
      throw nb::value_error(fault(rule).c_str());
    field.set(nb::cast<std::uint64_t>(number));
  }

  void operator()(const Option::Choice& field) const {
    const std::string rule = "one of " + csv::alternatives(field.names, "'");
    std::string text;
    cast(text, rule);
    if (!field.choose(text)) throw nb::value_error(fault(rule).c_str());
  }

  void cast(auto& field, const std::string& rule) const {
    if (!nb::try_cast(value, field)) throw nb::type_error(fault(rule).c_str());
  }

  std::string fault(const std::string& rule) const {
    return std::string(name) + " is " + nb::repr(value).c_str() + ", but must be " + rule;
  }
};

}  // namespace

const csv::Wording wording{.option = keyword_with,
                           .table = "frame",
                           .row = "row",
                           .future = "`future` frame",
                           .or_blank_text = "",
                           .give_all_rows =
                               "give the whole frame with its new rows, or to a forecaster that "
                               "has one, update(new_rows, append=True)",
                           .saved_folder = "a folder of models"};

Settings settings_of(const nb::dict& keywords) {
  Settings settings;
  std::vector<Option> options = options_of(settings);
  std::ranges::find(options, std::string("cross-validate"), &Option::name)->name = "origins";
  options.push_back({"progress", &settings.progress, ""});
  for (const auto [key, value] : keywords) {
    const auto name = nb::cast<std::string>(key);
    const auto option = std::ranges::find(options, name, &Option::name);
    if (option == options.end()) throw std::logic_error("the forecaster has no option " + name);
    if (!value.is_none()) std::visit(Assign{option->name, value}, option->field);
  }
  return settings;
}

}  // namespace forecast::python

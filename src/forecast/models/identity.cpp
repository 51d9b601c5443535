#include "forecast/models/identity.hpp"

#include <map>

#include "forecast/models/history.hpp"
#include "forecast/models/series.hpp"

namespace forecast {
namespace {

/// A feature's values in the history, or else in the future file.
std::vector<float> column(const Input& input, const Source& source, std::size_t feature) {
  const csv::Series& rows = *(source.history ? source.history : source.future);
  const std::size_t width = source.history ? input.history.width : input.features();
  std::vector<float> values;
  for (const std::size_t row : spread(0, rows.times.size(), 32)) {
    const float value = rows.values[row * width + feature + (source.history ? 1 : 0)];
    if (known(value)) values.push_back(value);
  }
  return values;
}

}  // namespace

Identities Identities::of(const Input& input) {
  constexpr std::size_t most_values = 96, least_series = 3;
  Identities found;
  for (std::size_t key = 0; key < input.history.columns.keys.size(); ++key) {
    std::map<std::string_view, std::size_t> counts;
    for (const Source& source : input.sources) counts[source.key()[key]] += source.history ? 1 : 0;
    std::vector<std::string>& values = found.shared.emplace_back();
    for (const auto& [value, count] : counts) {
      if (count >= least_series && count < input.history.series.size()) values.emplace_back(value);
    }
    std::ranges::sort(values, std::greater(), [&](const std::string& value) {
      return std::pair(counts[value], std::string_view(value));
    });
    values.resize(std::min(values.size(), most_values));
    std::ranges::sort(values);
  }
  for (std::size_t f = 0; f < input.features(); ++f) {
    std::vector<float> all;
    Mean constant;
    for (const std::size_t k : spread(0, input.history.series.size(), 1024)) {
      const std::vector<float> values = column(input, input.sources[k], f);
      if (values.size() > 1) constant.add(std::ranges::min(values) == std::ranges::max(values));
      all.insert(all.end(), values.begin(), values.end());
    }
    found.features.push_back(Scale::fit(all));
    if (constant.value() > 0.95) found.constant.push_back(f);
  }
  return found;
}

std::size_t Identities::width() const {
  std::size_t total = constant.size();
  for (const auto& values : shared) total += values.size();
  return total;
}

std::vector<float> Identities::code(const Input& input, const Source& source) const {
  std::vector<float> code;
  for (std::size_t key = 0; key < shared.size(); ++key) {
    for (const std::string& value : shared[key]) code.push_back(value == source.key()[key] ? 1 : 0);
  }
  for (const std::size_t f : constant) {
    const std::vector<float> values = column(input, source, f);
    code.push_back(values.empty() ? 0 : bounded(features[f].forward(values.back())));
  }
  return code;
}

}  // namespace forecast

#include "forecast/settings.hpp"

#include <limits>

#include "table/option.hpp"

namespace forecast {

std::vector<csv::Option> options_of(Settings& settings) {
  using Choice = csv::Option::Choice;
  using Whole = csv::Option::Whole;
  Layout& layout = settings.layout;
  Shape& shape = settings.shape;
  const char* const nets = "The nets (the defaults need no tuning)";
  const std::vector<csv::Option> own{
      {"horizon", Whole(settings.horizon, 1, limits::horizon),
       "Steps to forecast after the origin"},
      {"step", &layout.step,
       "Such as 1d; the units are s, min, h, d, w, mo, q and y. By default inferred"},
      {"absent", Choice(layout.absent, absent_names),
       "What a missing row means; by default told from the values"},
      {"codes", Choice(shape.codes, codes_names),
       "Take a value far from all others, such as -999, for a gap (the default), or keep it"},
      {"origin", Choice(layout.origin, origin_names),
       "Forecast from each series' last row or last target, or from the table's end; by default "
       "row, or end if missing rows are zeros"},
      {"season", Whole(shape.season, 1, limits::season),
       "Steps in a cycle, 1 for none; by default detected"},
      {"metric", Choice(shape.metric, metric_names),
       "Forecast the median (the default), the mean, or the best for percentage errors"},
      {"quantiles", &settings.quantiles, "Further columns, such as 0.05,0.5,0.95"},
      {"cross-validate", Whole(settings.origins, 1, limits::origins),
       "Also train and forecast from so many earlier origins, a horizon apart"},
      {"local", &shape.local, "Use the nets per series alone, without pooled ones"},
      {"pooled", &settings.pooled, "Compare the pooled nets with the nets per series"},
      {"excel", &settings.excel, "Write the CSV files for a spreadsheet, not for a program"},
      {"model", Choice(shape.model, model_names),
       "The kind of net that reads the past; by default mlp", nets},
      {"width", Whole(shape.width, 1, limits::width), "Hidden units", nets},
      {"lookback", Whole(shape.lookback, 1, limits::lookback), "Past steps that a net reads", nets},
      {"epochs", Whole(settings.epochs, 0, 100'000), "Passes over each series; by default 16",
       nets},
      {"nets", Whole(shape.nets, 1, limits::nets), "Nets averaged for each series", nets},
      {"seed", Whole(settings.seed, 0, std::numeric_limits<std::uint64_t>::max()),
       "Seed of the nets' first weights and shuffling", nets},
      {"threads", Whole(settings.threads, 0, 4096), "Threads; by default all", nets}};
  std::vector<csv::Option> all = csv::options_of(settings.columns, settings.reading);
  all.insert(all.end(), own.begin(), own.end());
  return all;
}

}  // namespace forecast

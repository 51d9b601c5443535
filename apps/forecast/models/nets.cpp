#include "forecast/models/nets.hpp"

#include <manynets/io.hpp>
#include <manynets/manynets.hpp>

namespace forecast {
namespace {

namespace mn = manynets;
using Eigen::Index;
using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Index index(std::size_t count) { return static_cast<Index>(count); }

/// Views each row as `steps` shorter ones.
Eigen::Map<const Matrix> view(const Rows& rows, std::size_t steps = 1) {
  return {rows.values.data(), index(rows.count * steps), index(rows.width / steps)};
}

struct Error {
  bool squared;

  template <class V>
  V operator()(const V& output, const V& target) const {
    return squared ? mn::Mse{}(output, target) : mn::Mae{}(output, target);
  }
};

/// Net `copy` of a slot is the fleet's model `slot * copies + copy`.
template <class... Hidden>
class FleetOf final : public Nets {
  using Net = mn::Sequential<mn::Dynamic, Hidden..., mn::Dense<mn::Dynamic>>;
  using Fleet = mn::Fleet<Net>;

 public:
  FleetOf(const Design& design, const Settings& settings, std::size_t slots, std::size_t saved,
          const std::filesystem::path& path)
      : design_(design),
        settings_(settings),
        fleet_(saved > 0 ? extended(load(path, saved), slots) : fresh(0, slots)) {}

  void restart(Slots slots) override {
    for (const std::size_t slot : slots) {
      const Fleet nets = fresh(slot, 1);
      fleet_.parameters().middleRows(index(slot * design_.copies), nets.size()) = nets.parameters();
    }
  }

  std::vector<std::size_t> fit(Slots slots, std::span<const Samples> samples,
                               const Lesson& lesson) override {
    mn::Dataset<float> data;
    std::vector<std::size_t> updates;
    for (const auto& [inputs, targets] : samples) {
      add(data, inputs, targets);
      updates.insert(updates.end(), design_.copies,
                     lesson.epochs * ((inputs.count + lesson.batch - 1) / lesson.batch));
    }
    const std::vector<Index> chosen = positions(slots);
    Fleet batch = fleet_.select(chosen);
    mn::Trainer trainer(
        batch, Error{lesson.squared},
        mn::AdamW{.learning_rate = lesson.learning_rate, .weight_decay = lesson.weight_decay},
        {.schedule = {.cosine = updates}, .clip_norm = lesson.clip_norm});
    // A fixed layout keeps a series' bits the same in a batch of any size.
    const mn::Report report = trainer.fit(
        source(data), {.epochs = lesson.epochs,
                       .batch_size = lesson.batch,
                       .threads = 1,
                       .layout = design_.pooled ? mn::Layout::Samples : mn::Layout::Models,
                       .stop = settings_.stop});
    check_stop(settings_);

    std::vector<std::size_t> failed;
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      fleet_[chosen[i]].parameters() = batch[i].parameters();
      const mn::Status status = report[i].status;
      if (status == mn::Status::Diverged || status == mn::Status::BadData) {
        failed.push_back(i / design_.copies);
      }
    }
    return failed;
  }

  std::vector<Rows> predict(Slots slots, std::span<const Rows> inputs) const override {
    mn::Dataset<float> data;
    for (const Rows& rows : inputs) add(data, rows, Rows(rows.count, 0));
    const Fleet batch = fleet_.select(positions(slots));
    const auto answers = batch.predict(source(data), {.threads = 1});

    std::vector<Rows> means;
    means.reserve(inputs.size());
    auto answer = answers.begin();
    for (const Rows& rows : inputs) {
      Rows& mean = means.emplace_back(rows.count, design_.outputs);
      Eigen::Map<Matrix> sum(mean.values.data(), index(mean.count), index(mean.width));
      for (std::size_t copy = 0; copy < design_.copies; ++copy) sum += *answer++;
      sum /= static_cast<float>(design_.copies);
    }
    return means;
  }

  std::unique_ptr<Nets> clone() const override { return std::make_unique<FleetOf>(*this); }

  void save(const std::filesystem::path& path) const override { mn::save(fleet_, path); }

 private:
  mn::Widths widths() const {
    std::vector<std::size_t> all(Net::depth + 1, design_.width);
    all.front() = design_.inputs / design_.steps;
    all.back() = design_.outputs;
    return mn::Widths(all);
  }

  /// The output layer starts at zero, so that an untrained net changes no forecast.
  Fleet fresh(std::size_t first_slot, std::size_t slots) const {
    Fleet fleet(slots * design_.copies, widths(),
                {.seed = settings_.seed, .first_id = first_slot * design_.copies});
    for (Index k = 0; k < fleet.size(); ++k) {
      fleet[k].tensor(Net::depth - 1, "weight").setZero();
      fleet[k].tensor(Net::depth - 1, "bias").setZero();
    }
    return fleet;
  }

  Fleet load(const std::filesystem::path& path, std::size_t slots) const {
    Fleet fleet = mn::load<Net>(path);
    if (fleet.size() != index(slots * design_.copies) ||
        fleet.architecture().widths() != widths()) {
      throw std::runtime_error(path.string() + " is not from the same run as the files beside it");
    }
    return fleet;
  }

  Fleet extended(Fleet fleet, std::size_t slots) const {
    const std::size_t present = static_cast<std::size_t>(fleet.size()) / design_.copies;
    if (present == slots) return fleet;
    return fleet.append(fresh(present, slots - present));
  }

  std::vector<Index> positions(Slots slots) const {
    std::vector<Index> out(slots.size() * design_.copies);
    for (std::size_t i = 0; i < out.size(); ++i) {
      out[i] = index(slots[i / design_.copies] * design_.copies + i % design_.copies);
    }
    return out;
  }

  /// One table for all of a slot's nets. A window's targets go on its last row.
  void add(mn::Dataset<float>& data, const Rows& inputs, const Rows& targets) const {
    if constexpr (Net::recurrent) {
      const Index steps = index(design_.steps);
      Matrix spaced = Matrix::Constant(index(targets.count) * steps, index(targets.width), gap);
      for (Index i = 0; i < index(targets.count); ++i) {
        spaced.row((i + 1) * steps - 1) = view(targets).row(i);
      }
      data.add(view(inputs, design_.steps), spaced);
    } else {
      data.borrow(view(inputs), view(targets));
    }
    data.repeat(data.size() - 1, design_.copies - 1);
  }

  decltype(auto) source(const mn::Dataset<float>& data) const {
    if constexpr (Net::recurrent) {
      return mn::windows(data, {.length = design_.steps, .stride = design_.steps});
    } else {
      return data;
    }
  }

  Design design_;
  const Settings& settings_;
  Fleet fleet_;
};

}  // namespace

std::unique_ptr<Nets> Nets::make(const Design& design, const Settings& settings, std::size_t slots,
                                 std::size_t saved, const std::filesystem::path& path) {
  const auto with = [&]<class... Hidden>(Hidden...) -> std::unique_ptr<Nets> {
    return std::make_unique<FleetOf<Hidden...>>(design, settings, slots, saved, path);
  };
  using Relu = mn::Dense<mn::Dynamic, mn::Relu>;
  if (design.pooled) return with(Relu{}, Relu{});
  if (design.model == Model::Rnn) return with(mn::Rnn<mn::Dynamic>{});
  if (design.model == Model::Gru) return with(mn::Gru<mn::Dynamic>{});
  if (design.model == Model::Lstm) return with(mn::Lstm<mn::Dynamic>{});
  return with(mn::Dense<mn::Dynamic, mn::Tanh>{});
}

}  // namespace forecast

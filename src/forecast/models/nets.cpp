#include "forecast/models/nets.hpp"

#include <manynets/io.hpp>
#include <manynets/runtime.hpp>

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

mn::runtime::Net net_of(const Design& design) {
  const char* recurrent = design.model == Model::Rnn   ? "rnn"
                          : design.model == Model::Gru ? "gru"
                                                       : "lstm";
  std::vector<mn::runtime::Layer> layers;
  if (design.pooled) {
    layers.assign(2, {"dense", design.width, "relu"});
  } else if (design.model == Model::Mlp) {
    layers.push_back({"dense", design.width, "tanh"});
  } else {
    layers.push_back({recurrent, design.width});
  }
  layers.push_back({"dense", design.outputs});
  return {design.inputs / design.steps, layers};
}

/// Net `copy` of a slot is the fleet's model `slot * copies + copy`.
class FleetOfNets final : public Nets {
  using Fleet = mn::Fleet<mn::runtime::Net>;

 public:
  FleetOfNets(const Design& design, const Settings& settings, std::size_t slots, std::size_t saved,
              const std::filesystem::path& path)
      : design_(design),
        settings_(settings),
        net_(net_of(design)),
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
    const mn::FitOptions options{
        .epochs = lesson.epochs,
        .batch_size = lesson.batch,
        .threads = 1,
        .layout = design_.pooled ? mn::Layout::Samples : mn::Layout::Models,
        .standardize = mn::Standardize::None,
        .stop = settings_.stop};
    const mn::Report report = recurrent() ? trainer.fit(mn::windows(data, window()), options)
                                          : trainer.fit(data, options);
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
    const auto answers = recurrent() ? batch.predict(mn::windows(data, window()), {.threads = 1})
                                     : batch.predict(data, {.threads = 1});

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

  std::unique_ptr<Nets> clone() const override { return std::make_unique<FleetOfNets>(*this); }

  std::unique_ptr<Nets> resumed(const Settings& settings, std::size_t slots) const override {
    auto copy = std::make_unique<FleetOfNets>(design_, settings, 0, 0, std::filesystem::path());
    copy->fleet_ = copy->extended(fleet_, slots);
    return copy;
  }

  void save(const std::filesystem::path& path) const override { mn::save(fleet_, path); }

 private:
  bool recurrent() const { return fleet_.architecture().state() > 0; }

  /// The output layer starts at zero, so that an untrained net changes no forecast.
  Fleet fresh(std::size_t first_slot, std::size_t slots) const {
    Fleet fleet(slots * design_.copies, net_,
                {.seed = settings_.seed, .first_id = first_slot * design_.copies});
    const mn::Architecture& shape = fleet.architecture();
    fleet.parameters().rightCols(shape.parameters - shape.layers.back().offset).setZero();
    return fleet;
  }

  Fleet load(const std::filesystem::path& path, std::size_t slots) const {
    Fleet fleet = mn::load<mn::runtime::Net>(path);
    if (fleet.size() != index(slots * design_.copies) ||
        fleet.architecture().summary() != net_.summary()) {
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
    if (recurrent()) {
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

  mn::WindowOptions window() const { return {.length = design_.steps, .stride = design_.steps}; }

  Design design_;
  const Settings& settings_;
  mn::runtime::Net net_;
  Fleet fleet_;
};

}  // namespace

// A build for several instruction sets has this file once for each, and chooses among them.
#if defined(MANYNETS_MODULE)
namespace MANYNETS_MODULE {
std::unique_ptr<Nets> make_nets(const Design& design, const Settings& settings, std::size_t slots,
                                std::size_t saved, const std::filesystem::path& path) {
  return std::make_unique<FleetOfNets>(design, settings, slots, saved, path);
}
}  // namespace MANYNETS_MODULE
#else
std::unique_ptr<Nets> Nets::make(const Design& design, const Settings& settings, std::size_t slots,
                                 std::size_t saved, const std::filesystem::path& path) {
  return std::make_unique<FleetOfNets>(design, settings, slots, saved, path);
}
#endif

}  // namespace forecast

// K models of one shape.
#pragma once

#include <manynets/fleet/batch_predict.hpp>
#include <manynets/fleet/model.hpp>

#include <optional>

namespace manynets::inline MANYNETS_ISA {

struct FleetOptions {
  Id seed = 0;      ///< with a model's id, decides its first weights and every random choice
  Id first_id = 0;  ///< the model at position k gets the id first_id + k
  std::vector<std::string> keys{};  ///< or one for each model, whose id is then `key_id(key)`
};

struct PredictOptions {
  Count threads = 0;   ///< 0 means `default_threads()`
  double dropout = 0;  ///< above 0, predictions are random: set it to the rate of training
  Id draw = 0;         ///< with each model's seed and id, decides what is dropped
  const std::atomic<bool>* stop = nullptr;  ///< set it to end the call, which throws `Stopped`
};

namespace detail {

// Matrices pass between a program and the compiled engine, so Eigen must allocate them alike in
// both. If it would not, the linker misses this function, and its name says why.
template <int Alignment, bool PlainMalloc>
void give_manynets_compiled_the_same_march_sanitizers_and_eigen_macros() {}
#define MANYNETS_SAME_FLAGS                                          \
  give_manynets_compiled_the_same_march_sanitizers_and_eigen_macros< \
      EIGEN_DEFAULT_ALIGN_BYTES, EIGEN_MALLOC_ALREADY_ALIGNED != 0>
MANYNETS_ELSEWHERE(MANYNETS_SAME_FLAGS)

template <class D, class T>
constexpr bool check_scalar() {
  static_assert(std::same_as<typename SourceOf<D>::Scalar, T>,
                "manynets: the dataset and the fleet must have the same number type: "
                "Dataset<float> for Fleet<Net>, Dataset<double> for Fleet<Net, double>");
  return std::same_as<typename SourceOf<D>::Scalar, T>;
}

template <Real T>
void check_states(const RowMatrix<T>& states, const FleetStorage<T>& fleet) {
  const Index size = fleet.architecture.state();
  require(states.rows() == fleet.size() && states.cols() == size, "the states' shape",
          text(states.rows(), " by ", states.cols()), "must be ", fleet.size(), " by ", size);
}

template <Real T, class X>
Dataset<T> shared_inputs(Index models, const X& inputs) {
  return Dataset<T>::shared(models, inputs, Matrix<T>(inputs.rows(), 0));
}

}  // namespace detail

/// The weights of K models in one contiguous K x P array. K never changes: selecting and appending
/// give new fleets.
template <Network Net, Real T = float>
class Fleet {
  using Storage = detail::FleetStorage<T>;

 public:
  using NetType = Net;
  using Scalar = T;
  using Matrix = detail::Matrix<T>;
  using Predictions = std::vector<Matrix>;  ///< a matrix for each model
  using States = detail::RowMatrix<T>;      ///< a row of recurrent state for each model

  /// Draws each model's weights as PyTorch does by default.
  explicit Fleet(Count models, const FleetOptions& options = {})
    requires(!detail::Described<Net>)
      : Fleet(models, Widths(Net::widths.items), options) {
    static_assert(!Net::dynamic,
                  "manynets: a net with Dynamic widths needs them all: "
                  "Fleet<Net>(models, Widths{inputs, ..., outputs})");
  }

  Fleet(Count models, const Widths& widths, const FleetOptions& options)
    requires(!detail::Described<Net>)
      : storage_(Net::architecture(widths), models) {
    initialize(options);
  }

  /// For a `runtime::Net`.
  template <std::same_as<Net> N>
    requires detail::Described<N>
  Fleet(Count models, const N& net, const FleetOptions& options = {})
      : storage_(net.architecture(), models) {
    initialize(options);
  }

  // A template, so that a braced second argument always means options.
  template <std::same_as<Widths> W>
  Fleet(Count models, const W& widths) : Fleet(models, widths, {}) {}

  Index size() const { return storage_.size(); }
  const Architecture& architecture() const& { return storage().architecture; }
  Architecture architecture() const&& { return storage().architecture; }

  /// The number of parameters of one model.
  Index parameter_count() const { return storage_.architecture.parameters; }

  /// All weights, a row for each model.
  Eigen::Map<detail::RowMatrix<T>> parameters() & {
    return {storage_.parameters.data(), size(), parameter_count()};
  }
  Eigen::Map<const detail::RowMatrix<T>> parameters() const& {
    return {storage_.parameters.data(), size(), parameter_count()};
  }
  Model<Net, T, true> operator[](Count position) & { return {storage_, position}; }
  Model<Net, T, false> operator[](Count position) const& { return {storage_, position}; }

  // These borrow the fleet, so give it a name first.
  void parameters() const&& = delete;
  void operator[](Count position) const&& = delete;

  /// The position of the model with this id, by a binary search.
  std::optional<Index> find(Id id) const {
    const Index position = storage_.find(id.checked("id"));
    return position < 0 ? std::nullopt : std::optional(position);
  }

  /// Each model's key, or none.
  const std::vector<std::string>& keys() const& { return storage_.keys; }
  std::vector<std::string> keys() const&& { return storage_.keys; }

  /// The models at these positions, in this order, with their ids.
  [[nodiscard]] Fleet select(const Numbers& positions) const {
    Storage chosen = storage().similar(positions.size());
    for (Index k = 0; k < chosen.size(); ++k) {
      const double at = positions[k];
      detail::require(at >= 0 && at < static_cast<double>(size()) && at == std::floor(at),
                      "a selected position", at, "must be a whole number from 0 and below ",
                      size());
      chosen.copy_model(k, storage_, static_cast<Index>(at));
    }
    return with_distinct_ids(std::move(chosen), "select a model once, or use replicate");
  }

  /// These models and then `other`'s, with their ids.
  [[nodiscard]] Fleet append(const Fleet& other) const { return join({this, &other}); }

  /// The same for many fleets, in one pass.
  [[nodiscard]] static Fleet join(const std::vector<const Fleet*>& fleets) {
    detail::require(!fleets.empty(), "the number of fleets", 0, "must be at least 1");
    std::vector<const Storage*> parts;
    parts.reserve(fleets.size());
    for (const Fleet* fleet : fleets) parts.push_back(&fleet->storage());
    return with_distinct_ids(detail::joined(parts), "give one fleet another first_id");
  }

  /// `count` copies of one model, with new ids from `first_id` on, and no keys.
  [[nodiscard]] Fleet replicate(Count position, Count count, Id first_id = 0) const {
    detail::require_position(position, size());
    Storage copies = storage().similar(count);
    for (Index k = 0; k < copies.size(); ++k) copies.copy_model(k, storage_, position);
    copies.keys.clear();
    number(copies, first_id);
    return Fleet(std::move(copies));
  }

  /// `mask` has a row for each model and a column for each input. Where it is 0, the model gets 0
  /// for that input, after standardising, whatever its table holds.
  template <detail::EigenMatrix M>
  void mask_inputs(const M& mask) {
    storage_.mask = detail::checked_mask(mask, size(), architecture().inputs());
    storage_.drop_unused_mask();
  }

  Matrix input_mask() const {
    return Matrix::NullaryExpr(size(), architecture().inputs(),
                               [this](Index k, Index i) { return T(storage_.sees(k, i)); });
  }

  /// The fleet keeps the names of its columns, also in its files. The bindings use them to put a
  /// frame's columns in order.
  void name_columns(ColumnNames names) {
    detail::check_names(names, architecture());
    storage_.names = std::move(names);
  }
  const ColumnNames& names() const& { return storage_.names; }
  ColumnNames names() const&& { return storage_.names; }

  /// It also keeps a text of the caller's. Python notes there how a frame's rows reach the models.
  void set_remark(std::string remark) {
    detail::require(std::ranges::all_of(remark, [](char c) { return c >= ' ' && c <= '~'; }),
                    "the remark", remark, "must be printable ASCII");
    storage_.remark = std::move(remark);
  }
  const std::string& remark() const& { return storage_.remark; }
  std::string remark() const&& { return storage_.remark; }

  /// Every model's recurrent state at the start of a series: zeros.
  States initial_state() const { return States::Zero(size(), architecture().state()); }

  /// Each model's predictions for its own table. A dataset or `series` gives a row for each row.
  /// `windows` and `sequences` give a row for each of their targets, in order.
  template <detail::Data D>
  Predictions predict(const D& data, const PredictOptions& options = {}) const {
    return run(data, options, nullptr);
  }

  /// Each model's predictions for the same inputs.
  template <detail::EigenMatrix X>
  Predictions predict(const X& inputs, const PredictOptions& options = {}) const {
    if (storage().size() == 0) return {};
    return predict(detail::shared_inputs<T>(size(), inputs), options);
  }

  /// Carries each model's series on from its row of `states`, and leaves the final state there.
  template <detail::Data D>
    requires(detail::SourceOf<D>::order != Order::Sequences)
  Predictions predict(const D& data, States& states, const PredictOptions& options = {}) const {
    detail::check_states(states, storage());
    if (!options.stop) return run(data, options, states.data());
    States carried = states;  // a call that is stopped must leave them as they were
    Predictions predictions = run(data, options, carried.data());
    states = carried;
    return predictions;
  }

 private:
  friend struct detail::Access;

  explicit Fleet(Storage storage) : storage_(std::move(storage)) {
    detail::MANYNETS_SAME_FLAGS();
    storage_.index_ids();
  }

  Storage& storage() { return storage_.require_not_moved(), storage_; }
  const Storage& storage() const { return storage_.require_not_moved(), storage_; }

  void initialize(const FleetOptions& options) {
    detail::MANYNETS_SAME_FLAGS();
    const detail::WorkingFloatMode mode;
    number(storage_, options.first_id);
    if (!options.keys.empty()) {
      detail::require(storage_.ids.empty() || storage_.ids[0] == 0, "first_id", "set",
                      "it has no effect with keys");
      storage_.give_keys(options.keys);
    }
    std::fill(storage_.seeds.begin(), storage_.seeds.end(), options.seed.checked("seed"));
    for (Index k = 0; k < size(); ++k) storage_.initialize(k);
  }

  static void number(Storage& storage, Id first_id) {
    const std::uint64_t first = first_id.checked("first_id");
    std::iota(storage.ids.begin(), storage.ids.end(), first);
    detail::require(storage.ids.empty() || storage.ids.back() >= first, "first_id", first,
                    "the last model's id must fit in 64 bits");
  }

  static Fleet with_distinct_ids(Storage storage, const char* advice) {
    Fleet fleet(std::move(storage));
    fleet.storage_.require_distinct_ids(advice);
    return fleet;
  }

  template <class D>
  Predictions run(const D& data, const PredictOptions& options, T* states) const {
    if constexpr (detail::check_scalar<D, T>()) {
      detail::require(range::below_one.holds(options.dropout), "dropout", options.dropout,
                      range::below_one.rule);
      const std::uint64_t draw = options.draw.checked("draw");
      const char* no_dropout = detail::why_no_dropout(architecture());
      if (options.dropout > 0 && no_dropout) detail::refuse("dropout", options.dropout, no_dropout);
      detail::require(draw == 0 || options.dropout > 0, "draw", draw,
                      "it has no effect without dropout");
      return detail::predict_fleet<Net>(storage(), detail::as_source(data),
                                        detail::resolve_threads(options.threads),
                                        {options.dropout, draw}, options.stop, states);
    }
  }

  Storage storage_;
};

template <detail::Described Net>
Fleet(Count, const Net&, const FleetOptions& = {}) -> Fleet<Net>;

}  // namespace manynets::inline MANYNETS_ISA

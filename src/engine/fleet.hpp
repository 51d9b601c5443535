// A fleet.
#pragma once

#include <manynets/fleet/first_layers.hpp>
#include <manynets/io.hpp>

#include "data.hpp"

namespace capi::inline MANYNETS_ISA {

template <mn::Real T>
class FleetOf final : public Fleet {
 public:
  using Own = mn::Fleet<Net, T>;

  Own own;

  explicit FleetOf(Own fleet) : own(std::move(fleet)), summary_(net().summary()) {
    std::int64_t layer = 0, offset = 0;
    for (const mn::LayerShape& shape : net().layers) {
      for (const mn::Tensor& tensor : shape.tensors) {
        tensors_.push_back({tensor.name.c_str(), layer, offset, tensor.rows, tensor.columns});
        offset += tensor.size();
      }
      ++layer;
    }
  }

  MANYNETS_NOINLINE static Shared<Fleet> make(Own fleet) {
    return std::make_shared<FleetOf>(std::move(fleet));
  }

  static const Own& of(const Fleet& other, const char* name = "the other fleet") {
    return same_type<const FleetOf, T>(other, name).own;
  }

  mn_fleet_info describe() override {
    return {sizeof(mn_fleet_info),   summary_.c_str(),     net().inputs(),
            net().outputs(),         net().state(),        parameters_,
            tensors_.data(),         std::ssize(tensors_), layers_,
            std::ssize(net().layers)};
  }

  void models(std::int64_t first, std::int64_t count, std::uint64_t* ids, std::uint64_t* seeds,
              std::uint8_t* standardized) const override {
    require_positions(first, count, own.size());
    for (Index i = 0; i < count; ++i) {
      const auto model = own[first + i];
      if (ids) ids[i] = model.id();
      if (seeds) seeds[i] = model.seed();
      if (standardized) standardized[i] = model.standardized();
    }
  }

  void failed(std::int64_t first, std::int64_t count, std::uint8_t* failed) const override {
    require_positions(first, count, own.size());
    for (std::uint8_t& flag : given_list(failed, count, "failed")) flag = own[first++].failed();
  }

  void keys(std::int64_t first, std::int64_t count, const char** keys) const override {
    require_positions(first, count, own.size());
    for (const char*& key : given_list(keys, count, "keys")) {
      key = own.keys().empty() ? nullptr : own.keys()[to_size(first++)].c_str();
    }
  }

  std::int64_t find(std::uint64_t id) const override { return own.find(id).value_or(-1); }

  void scaling(const mn_matrix* into) const override {
    const auto& storage = mn::detail::Access::storage(own);
    const auto entry = [&](Index k, Index i) { return storage.scaling_entry(k, i); };
    put(RowMatrix<T>(RowMatrix<T>::NullaryExpr(own.size(), storage.scaling_row().size(), entry)),
        into);
  }

  void ranks(const mn_matrix* into) const override {
    const auto& ranks = mn::detail::Access::storage(own).ranks;
    RowMatrix<T> rows = RowMatrix<T>::Zero(own.size(), net().outputs());
    std::ranges::transform(ranks, rows.data(), [](auto rank) { return static_cast<T>(rank); });
    put(rows, into);
  }

  void set_remark(std::string_view remark) override { own.set_remark(std::string(remark)); }
  const char* remark() const override { return own.remark().c_str(); }

  void name_columns(const mn_names& names) override { own.name_columns(names_of(names)); }
  mn_names names() const override { return names_.hold(own.names().inputs, own.names().targets); }

  Shared<Fleet> select(std::span<const std::int64_t> positions) const override {
    return make(own.select(positions));
  }
  Shared<Fleet> append(std::span<const Fleet* const> others) const override {
    std::vector<const Own*> all{&own};
    for (const Fleet* other : others) all.push_back(&of(*other));
    return make(Own::join(all));
  }
  Shared<Fleet> first_layers(std::int64_t count) const override {
    return make(mn::first_layers(own, count));
  }
  Shared<Fleet> replicate(std::int64_t position, std::int64_t count,
                          std::uint64_t first_id) const override {
    return make(own.replicate(position, count, first_id));
  }

  void mask_inputs(const mn_matrix* mask) override {
    own.mask_inputs(copy_of<Eigen::MatrixXd>(given_matrix(mask, "the mask")));
  }
  void input_mask(const mn_matrix* into) const override { put(own.input_mask(), into); }

  void copy_model(std::int64_t position, const Fleet& from, std::int64_t from_position) override {
    own[position].copy_from(of(from)[from_position]);
  }

  void fold(std::int64_t position, const mn_matrix* into) const override {
    mn::detail::require_position(position, own.size());
    const auto row = mn::detail::folded_parameters(mn::detail::Access::storage(own), position);
    put(Eigen::Map<const RowMatrix<T>>(row.data(), 1, row.size()), into);
  }

  void save(const Path& path) const override { mn::save(own, path); }
  void export_model(std::int64_t position, const Path& path) const override {
    mn::export_model(own[position], path);
  }

  Shared<Predictions> predict(const Samples& samples, const mn_predict_options& given,
                              Session& session) const override {
    const mn::PredictOptions options{given.threads, given.dropout, given.draw, &session.stop()};
    const auto numbers = std::make_shared<typename Own::Predictions>();
    with_source<T>(samples, [&]<class S>(const S& source) {
      session.run_to_end(
          operations_in(source, net()), stoppable([&] {
            if (!given.states) {
              *numbers = own.predict(source, options);
            } else if constexpr (S::order == mn::Order::Sequences) {
              refuse("states", "given", "windows and sequences start from zero state");
            } else {
              auto states = copy_of<RowMatrix<T>>(given_matrix(given.states, "states"));
              *numbers = own.predict(source, states, options);
              put(states, given.states);
            }
          }));
    });
    auto predictions = std::make_shared<Predictions>();
    for (const auto& matrix : *numbers) predictions->matrices.push_back(pointing_at(matrix));
    predictions->numbers = numbers;
    return predictions;
  }

  void predict(std::int64_t position, const mn_matrix* inputs, const mn_matrix* state,
               const mn_matrix* into, Session& session) const override {
    const auto model = own[position];
    const mn_matrix& x = given_matrix(inputs, "inputs");
    given_matrix(into, "into", x.rows, net().outputs());
    auto carried = model.initial_state();
    if (state) copy_cells(given_matrix(state, "the state", 1, net().state()), pointing_at(carried));
    // In pieces, between which it can be stopped.
    const auto rows = copy_of<RowMatrix<T>>(x);
    const Index piece = std::max<Index>(256, (Index{1} << 26) / (net().parameters + 100));
    RowMatrix<T> outputs(x.rows, net().outputs());
    session.run_to_end(static_cast<double>(x.rows) * static_cast<double>(net().parameters + 100),
                       [&] {
                         for (Index first = 0; first < x.rows; first += piece) {
                           if (session.stop()) throw Session::Stopped();
                           const Index count = std::min(piece, x.rows - first);
                           outputs.middleRows(first, count) =
                               model.predict(rows.middleRows(first, count), carried);
                         }
                       });
    put(outputs, into);
    if (state) put(carried, state);
  }

 private:
  const mn::Architecture& net() const { return own.architecture(); }

  const mn_layer* listed(const std::vector<mn::LayerShape>& layers) {
    std::vector<mn_layer>& list = lists_.emplace_back();
    for (const mn::LayerShape& layer : layers) {
      const std::string& choice = mn::detail::encodes(layer)
                                      ? settings_.emplace_back(layer.encoding.summary())
                                      : layer.activation;
      list.push_back({layer.kind.c_str(), choice.c_str(), layer.width,
                      layer.layers.empty() ? nullptr : listed(layer.layers),
                      std::ssize(layer.layers)});
    }
    return list.data();
  }

  std::string summary_;
  mutable Names names_;
  std::vector<mn_tensor> tensors_;
  std::deque<std::string> settings_;
  std::deque<std::vector<mn_layer>> lists_;
  const mn_layer* layers_ = listed(net().layers);
  mn_matrix parameters_ = pointing_at(own.parameters());  // they never move
};

}  // namespace capi::inline MANYNETS_ISA

// Equations as a problem of least squares, for polishing.
#pragma once

#include <manynets/equations/term_pass.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// One model's weighted residuals r, whose squares sum to the loss, and their Jacobian J.
template <Real T>
class LeastSquares {
 public:
  Eigen::VectorXd r;
  Eigen::MatrixXd jacobian;

  virtual ~LeastSquares() = default;

  virtual Index points() const = 0;
  /// A sampler's points are drawn once, since steps compare losses on the same points.
  virtual void bind(Index k, Purpose purpose) = 0;
  virtual void evaluate(const T* weights, bool with_jacobian) = 0;
};

template <class Net, Real T, class... Terms>
class SquaresOf final : public LeastSquares<T> {
  using LeastSquares<T>::r, LeastSquares<T>::jacobian;

 public:
  SquaresOf(const FleetStorage<T>& fleet, const Equations<Terms...>& equations)
      : fleet_(fleet),
        constants_(equations.constants),
        passes_(std::apply(
            [&](const Terms&... parts) {
              return std::tuple{PassOf<Net, T, T, Terms>(fleet.architecture, parts, lanes<T>)...};
            },
            equations.terms)),
        row_(fleet.architecture.parameters) {
    std::apply([&](auto&... pass) { r.resize((rows_of(pass) + ...)); }, passes_);
    jacobian.resize(r.size(), row_.size());
  }

  Index points() const override {
    return std::apply([](const auto&... pass) { return (pass.size() + ...); }, passes_);
  }

  void bind(Index k, Purpose purpose) override {
    stream_ = fleet_.stream(k, purpose);
    std::apply([&](auto&... pass) { (pass.bind(Crew<T>::of(k), constants_), ...); }, passes_);
  }

  void evaluate(const T* weights, bool with_jacobian) override {
    Index row = 0, number = 0;
    std::apply(
        [&](auto&... pass) {
          (add(pass, weights, stream_.branch(number++), with_jacobian, row), ...);
        },
        passes_);
  }

 private:
  template <class Pass>
  static Index rows_of(Pass& pass) {
    return pass.size() * Index{std::tuple_size_v<decltype(pass.residuals(0, 0))>};
  }

  // With one row of samples and no sum over the lanes, a backward pass gives a row of J in each.
  template <class Pass>
  void add(Pass& pass, const T* weights, Random stream, bool with_jacobian, Index& row) {
    for (Index first = 0; first < pass.size(); first += lanes<T>) {
      const Index count = std::min(lanes<T>, pass.size() - first);
      pass.forward(weights, &stream, first, count);
      const Pack<T> root = sqrt(pass.weight(0));
      const auto residuals = pass.residuals(0, 0);
      for (std::size_t i = 0; i < residuals.size(); ++i, row += count) {
        put(select(root > 0, residuals[i].value * root, 0), count, &r[row]);
        if (!with_jacobian) continue;
        // A backward pass may use up its layer's tape, as `Lstm` and `Gru` do.
        if constexpr (!Pass::differentiates) {
          if (i > 0) pass.net().forward(weights);
        }
        for (Index output = 0; output < pass.net().outputs(); ++output) {
          pass.set_slopes(0, output,
                          ((output == 0 ? residuals : pass.residuals(0, output))[i] * root).slopes);
        }
        pass.net().backward(weights, LaneSink<T>{row_.data(), false});
        for (Index p = 0; p < row_.size(); ++p) put(row_[p], count, &jacobian(row, p));
      }
    }
  }

  static void put(const Pack<T>& values, Index count, double* to) {
    std::copy_n(scalars(&values), count, to);
  }

  const FleetStorage<T>& fleet_;
  const Eigen::MatrixXd& constants_;
  std::tuple<PassOf<Net, T, T, Terms>...> passes_;
  Buffer<Pack<T>> row_;
  Random stream_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

// Finds a kink in V that shocks cross. Its second derivative is a spike that no point meets, so the
// residual and the gap would both miss it. It comes from a guess such as max(K - S, 0).
#pragma once

#include <manynets/control/setting.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

/// Follows some lines through the box, each along a shock. It closes in on the stretch where the
/// slope changes by most beyond what the curvature explains. Returns the point, or an empty vector.
template <Real T>
Eigen::VectorXd find_kink(Setting<T>& setting, const ValueFunction& function,
                          BellmanPass<T>& pass) {
  constexpr Index lines = 16, nodes = 32, levels = 4;
  const Domain<T>& domain = setting.domain;
  const Index size = domain.core.rows(), shocks = setting.model.shape.shocks;
  ValuePass<T> along(setting.context, function, 1);
  Buffer<Pack<T>> direction(size);
  for (Index line = 0; shocks > 0 && line < lines; ++line) {
    const double* start = &domain.core(0, line);
    std::copy_n(start, size, pass.x.data());
    pass.forward(function.weights.data());
    double from = -std::numeric_limits<double>::infinity(), to = -from;
    for (Index i = 0; i < size; ++i) {
      const double speed = (direction[i] = pass.volatility(i, line % shocks))[0];
      if (speed == 0) continue;
      const double margin = 0.005 * domain.span(i);
      const double a = (domain.low[i] + margin - start[i]) / speed;
      const double b = (domain.high[i] - margin - start[i]) / speed;
      from = std::max(from, std::min(a, b)), to = std::min(to, std::max(a, b));
    }
    if (!(to > from) || !std::isfinite(to - from)) continue;

    Points points(size, nodes);
    Eigen::VectorXd values(nodes), slopes(nodes), curves(nodes);
    double length = to - from, jump = 0, usual = 0;
    for (Index level = 0; level < levels; ++level) {
      const double step = (to - from) / (nodes - 1);
      for (Index j = 0; j < points.size(); ++j) {
        const Index i = j % size, node = j / size;
        points(i, node) = start[i] + direction[i][0] * (from + step * static_cast<double>(node));
      }
      each_pack(points, pass.x, [&](Index first, Index count) {
        along.forward(function.weights.data(), pass.x.data(), nullptr, direction.data());
        along.value().store(&values[first], count);
        along.slope(0).store(&slopes[first], count);
        along.generator().store(&curves[first], count);  // half of the curvature
      });
      Index at = 0;
      jump = 0;
      for (Index j = 0; j + 1 < nodes; ++j) {
        const double own = std::abs(slopes[j + 1] - slopes[j] - step * (curves[j] + curves[j + 1]));
        if (own > jump) jump = own, at = j;
      }
      if (level == 0) usual = values.cwiseAbs().mean() / length;
      from += step * static_cast<double>(at), to = from + step;
    }
    if (jump > 0.01 * usual) return points.col(nodes / 2);
  }
  return {};
}

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb

// The usual way to solve the equation: implicit upwind differences. It is the reference for the
// model with shocks, and the rival to time the nets against.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "hjb_growth/economy.hpp"

namespace growth {

/// Even steps in x = ln(k / k*), and in z if there are shocks.
struct Mesh {
  double low = std::log(0.1);
  double high = std::log(2.0);
  Eigen::Index x_steps = 10'000;
  int z_steps_per_deviation = 0;  ///< even; 0 without shocks
  int deviations = 4;             ///< how far z reaches on each side
};

/// Solves A v = b in place, where band(w + j - i, i) is A(i, j). Eigen has no banded solver, and
/// this one can be so short because a diagonally dominant A needs no pivoting.
inline void solve_banded(Eigen::ArrayXXd& band, Eigen::Ref<Eigen::ArrayXd> b) {
  const Eigen::Index w = band.rows() / 2;
  const Eigen::Index n = band.cols();
  for (Eigen::Index i = 0; i < n; ++i) {
    for (Eigen::Index d = 1; d <= std::min(w, n - 1 - i); ++d) {
      const double factor = band(w - d, i + d) / band(w, i);
      if (factor == 0) continue;
      band.col(i + d).segment(w - d + 1, w) -= factor * band.col(i).tail(w);
      b[i + d] -= factor * b[i];
    }
  }
  for (Eigen::Index i = n - 1; i >= 0; --i) {
    const Eigen::Index m = std::min(w, n - 1 - i);
    b[i] = (b[i] - (band.col(i).segment(w + 1, m) * b.segment(i + 1, m)).sum()) / band(w, i);
  }
}

/// (exp(p t) - 1) / p, and its limit at p = 0.
inline double box_cox(double t, double p) { return p == 0 ? t : std::expm1(p * t) / p; }

/// First order in x and second in z. Capital may not leave the mesh. All NaN if it does not settle.
inline Solution upwind(const Economy& e, const States& states, const Mesh& mesh) {
  const Eigen::Index nx = mesh.x_steps + 1;
  const Eigen::Index middle = mesh.deviations * mesh.z_steps_per_deviation;
  const Eigen::Index nz = 2 * middle + 1;
  const double dx = (mesh.high - mesh.low) / static_cast<double>(mesh.x_steps);
  const double dz = shock::deviation / std::max(1, mesh.z_steps_per_deviation);
  const double c_star = e.c_star();
  const Eigen::ArrayXd x = Eigen::ArrayXd::LinSpaced(nx, mesh.low, mesh.high);
  const Eigen::ArrayXd k = e.k_star() * x.exp();
  const auto z = [&](Eigen::Index j) { return static_cast<double>(j - middle) * dz; };

  // v(j, i) is V at (k_i, z_j), measured from u(c*) / rho in units of c* u'(c*).
  const auto utility = [&](double c) { return box_cox(std::log(c / c_star), 1 - e.gamma); };
  Eigen::ArrayXXd v(nz, nx), next(nz, nx), income(nz, nx), band(2 * nz + 1, nz * nx);
  for (Eigen::Index i = 0; i < nx; ++i) {
    v.col(i) = e.k_star() / c_star * box_cox(x[i], 1 - e.alpha * e.gamma);
    for (Eigen::Index j = 0; j < nz; ++j) income(j, i) = e.income(k[i], z(j));
  }

  // c = V'^(-1 / gamma) between nodes i and i + 1. V is concave in k but need not be in x, so the
  // difference is taken in k: then the two sides of a node never both claim to be upwind.
  const auto consumption = [&](Eigen::Index j, Eigen::Index i) {
    const double slope = (v(j, i + 1) - v(j, i)) / (k[i + 1] - k[i]);
    return c_star * std::pow(std::max(slope * c_star, 1e-100), -1 / e.gamma);
  };

  bool settled = false;
  for (int iteration = 0; iteration < 200 && !settled; ++iteration) {
    const double inertia = e.rho * std::pow(0.25, iteration - 1);  // 1 / the time step
    band.setZero();
    for (Eigen::Index i = 0; i < nx; ++i) {
      for (Eigen::Index j = 0; j < nz; ++j) {
        auto row = band.col(i * nz + j);
        const auto jump = [&](Eigen::Index offset, double rate) {
          row[nz + offset] -= rate;
          row[nz] += rate;
        };
        // The difference is taken on the side that capital moves to.
        const double f = income(j, i);
        double c = i + 1 < nx ? consumption(j, i) : f;
        if (c >= f) c = i > 0 ? std::max(f, consumption(j, i - 1)) : f;
        c = std::min(c, std::abs(f) + 1e3 * (e.rho + e.delta) * k[i]);  // while v is not yet rising
        if (c < f) jump(nz, (f - c) / (k[i + 1] - k[i]));
        if (c > f) jump(-nz, (c - f) / (k[i] - k[i - 1]));

        // At the ends of z only the drift acts, and it points inwards.
        const double drift = -shock::theta * z(j) / dz;
        if (j == 0 || j == nz - 1) {
          jump(j == 0 ? 1 : -1, std::abs(drift));
        } else {
          // The floor keeps both rates positive. It binds only beyond four deviations.
          const double diffusion =
              std::max(shock::sigma * shock::sigma / (2 * dz * dz), std::abs(drift) / 2);
          jump(1, diffusion + drift / 2);
          jump(-1, diffusion - drift / 2);
        }
        row[nz] += e.rho + inertia;
        next(j, i) = utility(c) + inertia * v(j, i);
      }
    }
    solve_banded(band, Eigen::Map<Eigen::ArrayXd>(next.data(), next.size()));
    if (!next.allFinite()) break;
    settled = ((next - v).abs() < 1e-8 * (v.abs() + 1 / e.rho)).all();
    v.swap(next);
  }

  Solution out(states);
  for (Eigen::Index column = 0; settled && column < states.z.size(); ++column) {
    const Eigen::Index j = middle + std::lround(states.z[column] / dz);
    const Eigen::ArrayXd line = v.row(j);
    Eigen::ArrayXd policy(nx - 1);  // half-way between the nodes, where the difference is central
    for (Eigen::Index i = 0; i + 1 < nx; ++i) policy[i] = consumption(j, i);
    for (Eigen::Index i = 0; i < states.x.size(); ++i) {
      const double level = interpolate(line, mesh.low, mesh.high, states.x[i]);
      out.value(i, column) =
          e.utility(c_star) / e.rho + c_star * e.marginal_utility(c_star) * level;
      out.consumption(i, column) =
          interpolate(policy, mesh.low + dx / 2, mesh.high - dx / 2, states.x[i]);
    }
  }
  return out;
}

/// The model with shocks, by Richardson extrapolation: a quarter of the step in x and half of that
/// in z leave a quarter of the error. The mesh is wide, since in good times households save far
/// beyond k*.
inline Solution extrapolated_upwind(const Economy& e, const States& states, int refinement = 1) {
  // The very cautious mind rare slumps. Capital must be free to fall as far as those take it, and
  // the steps in z short enough for central differences out there.
  const int deviations = e.gamma > 3 ? 6 : 4;
  const double reach = deviations * shock::deviation / (1 - e.alpha);  // of ln k*(z)
  Mesh mesh{.low = std::min(std::log(0.05), -reach - 1),
            .high = std::max(std::log(20.0), reach + 1),
            .x_steps = 300 * refinement,
            .z_steps_per_deviation = (deviations > 4 ? 4 : 2) * refinement,
            .deviations = deviations};
  const Solution coarse = upwind(e, states, mesh);
  mesh.x_steps *= 4;
  mesh.z_steps_per_deviation *= 2;
  Solution fine = upwind(e, states, mesh);
  fine.value += (fine.value - coarse.value) / 3;
  fine.consumption += (fine.consumption - coarse.consumption) / 3;
  return fine;
}

}  // namespace growth

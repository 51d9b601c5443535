// solution.csv and report.html.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <ostream>
#include <string>
#include <vector>

#include "hjb_growth/score.hpp"
#include "support/page.hpp"

namespace growth {

inline void write_csv(std::ostream& out, const std::vector<Model>& models, const States& states) {
  using apps::exact;
  out << "model,";
  for (const Parameter& p : parameters) out << p.name << ',';
  out << "k,value,consumption" << (states.stochastic() ? ",z\n" : "\n");
  for (std::size_t m = 0; m < models.size(); ++m) {
    std::string start = std::to_string(m) + ',';
    for (const Parameter& p : parameters) start += exact(models[m].economy.*p.field) + ',';
    const Eigen::ArrayXd k = states.capital(models[m].economy);
    const auto& [value, consumption] = models[m].solution;
    for (Eigen::Index j = 0; j < states.z.size(); ++j) {
      const std::string end = states.stochastic() ? ',' + exact(states.z[j]) + '\n' : "\n";
      for (Eigen::Index i = 0; i < k.size(); ++i) {
        out << start << exact(k[i]) << ',' << exact(value(i, j)) << ',' << exact(consumption(i, j))
            << end;
      }
    }
  }
}

/// In every plot a line is a net and a dot is the reference.
class Report {
 public:
  Report(const std::vector<Model>& models, const std::vector<Score>& scores, const States& states)
      : models_(models), scores_(scores), states_(states), swept_(swept(models)) {
    if (swept_.empty()) return;
    // Five models, at even ratios of the first swept parameter unless it reaches 0.
    const double first = models.front().economy.*swept_[0].field;
    const double ratio = models.back().economy.*swept_[0].field / first;
    for (const double step : {0.25, 0.5, 0.75, 1.0}) {
      const bool by_ratio = std::isnormal(ratio) && ratio != 1;
      const double share = by_ratio ? (std::pow(ratio, step) - 1) / (ratio - 1) : step;
      const auto m =
          static_cast<std::size_t>(std::lround(share * static_cast<double>(models.size() - 1)));
      if (m > shown_.back() && m < models.size()) shown_.push_back(m);
    }
  }

  std::string html(double seconds) const {
    apps::Page page(states_.stochastic() ? "The growth model with productivity shocks"
                                         : "The growth model");
    page.paragraph(setting());
    for (const std::string& line : summary(models_, scores_, seconds)) page.paragraph(line);

    const std::size_t m = shown_[shown_.size() / 2];
    page.heading("One solution: " + name(m))
        .plot(one(m, "Value", "V", [](const auto& s, auto j) { return s.value.col(j); }))
        .plot(
            one(m, "Consumption", "c", [](const auto& s, auto j) { return s.consumption.col(j); }))
        .plot(one(m, "Savings", "f(k) - c", [&](const auto& s, auto j) { return savings(m, s, j); })
                  .horizontal(0),
              "Savings that fall through zero are the mark of the true solution.")
        .plot(transitions({m}));

    page.heading(swept_.empty() ? "Across the seeds" : "Across the sweep")
        .plot(consumption())
        .plot(across("Savings", "(f(k) - c) / c*",
                     [&](std::size_t i, const Solution& s) { return savings(i, s, calm()); }))
        .plot(error_by_k())
        .plot(error_by_model());
    if (shown_.size() > 1) page.plot(transitions(shown_));

    page.heading("Training")
        .plot(losses("Adam", &Model::adam_losses, steps_per_epoch))
        .plot(losses("Levenberg-Marquardt", &Model::polish_losses, 1),
              "Each model stops by itself, when its loss is small enough.");
    return page.heading("Models").table(model_table(models_, scores_)).html();
  }

  apps::Plot consumption() const {
    return across("Consumption", "c / c*",
                  [&](std::size_t, const Solution& s) { return s.consumption.col(calm()); });
  }

 private:
  using Plot = apps::Plot;
  using Array = Eigen::ArrayXd;

  /// The column of z = 0.
  Eigen::Index calm() const { return states_.z.size() / 2; }
  std::string at_calm() const { return states_.stochastic() ? " at z = 0" : ""; }

  std::string name(std::size_t m) const {
    if (swept_.empty()) return "model " + std::to_string(m);
    return swept_[0].name + (' ' + apps::number(models_[m].economy.*swept_[0].field));
  }

  std::string setting() const {
    std::string out = "One net for each model, with";
    for (const Parameter& p : parameters) {
      const double low = models_.front().economy.*p.field;
      const double high = models_.back().economy.*p.field;
      out.append(" ").append(p.name).append(" ").append(apps::number(low, 6));
      out.append(low == high ? "" : " to " + apps::number(high, 6)).append(",");
    }
    out.back() = '.';
    return out + " Lines are the nets. Dots are the reference, which the nets never saw: " +
           (states_.stochastic() ? "extrapolated finite differences" : "Runge-Kutta") +
           ", or the closed form where gamma equals alpha.";
  }

  Array savings(std::size_t m, const Solution& solution, Eigen::Index j) const {
    const Economy& e = models_[m].economy;
    return states_.capital(e).unaryExpr([&](double k) { return e.income(k, states_.z[j]); }) -
           solution.consumption.col(j);
  }

  /// The net as a line, and the reference as dots at even steps of the rising `x`.
  static void compare(Plot& plot, const Array& x, const Array& net, const Array& reference,
                      const std::string& label, int color) {
    std::vector<double> dot_x, dot_y;
    const double gap = (x[x.size() - 1] - x[0]) / 17;
    for (Eigen::Index i = 0; i < x.size(); ++i) {
      if (x[i] < x[0] + gap * (static_cast<double>(dot_x.size()) - 1e-6)) continue;
      dot_x.push_back(x[i]);
      dot_y.push_back(reference[i]);
    }
    plot.line(x, net, {.label = label, .color = color}).points(dot_x, dot_y, {.color = color});
  }

  static Plot key(Plot plot) {
    plot.points({}, {}, {.label = "reference", .color = apps::black});
    return plot;
  }

  /// Shades the range of `curve(m)` over all models.
  template <class Curve>
  void envelope(Plot& plot, Curve curve) const {
    if (models_.size() < 2) return;
    Array low = curve(0);
    Array high = low;
    for (std::size_t m = 1; m < models_.size(); ++m) {
      const Array next = curve(m);
      low = low.binaryExpr(next, [](double a, double b) { return std::fmin(a, b); });
      high = high.binaryExpr(next, [](double a, double b) { return std::fmax(a, b); });
    }
    plot.band(ratio_, low, high,
              {.label = "all " + std::to_string(models_.size()), .color = apps::gray});
  }

  template <class Curve>
  Plot one(std::size_t m, const char* title, const char* unit, Curve curve) const {
    Plot plot({.title = title, .x_label = "capital, k", .y_label = unit});
    const Array k = states_.capital(models_[m].economy);
    int color = 0;
    for (Eigen::Index j = 0; j < states_.z.size(); j += std::max<Eigen::Index>(calm(), 1)) {
      compare(plot, k, curve(models_[m].solution, j), curve(scores_[m].reference, j),
              states_.stochastic() ? "z = " + apps::fixed(states_.z[j], 2) : "net", color++);
    }
    return key(plot.vertical(models_[m].economy.k_star()));
  }

  /// `curve` in units of each model's c*.
  template <class Curve>
  Plot across(const char* title, const char* unit, Curve curve) const {
    Plot plot({.title = title + at_calm(), .x_label = "capital, k / k*", .y_label = unit});
    const auto scaled = [&](std::size_t m, const Solution& solution) -> Array {
      return curve(m, solution) / models_[m].economy.c_star();
    };
    envelope(plot, [&](std::size_t m) { return scaled(m, models_[m].solution); });
    int color = 0;
    for (const std::size_t m : shown_) {
      compare(plot, ratio_, scaled(m, models_[m].solution), scaled(m, scores_[m].reference),
              name(m), color++);
    }
    return key(plot);
  }

  Plot error_by_k() const {
    Plot plot({.title = "Error by capital",
               .x_label = "capital, k / k*",
               .y_label = "relative error in c",
               .log_y = true});
    const auto level = [&](double share) {
      Array out(ratio_.size());
      for (Eigen::Index i = 0; i < out.size(); ++i) {
        out[i] = quantile(collect(scores_, [&](const Score& s) { return s.error_by_k[i]; }), share);
      }
      return out;
    };
    plot.line(ratio_, level(0.5), {.label = "median model", .color = 0});
    if (models_.size() < 2) return plot;
    return plot.band(ratio_, level(0.25), level(0.75), {.label = "middle half", .color = 0})
        .line(ratio_, level(1), {.label = "worst", .color = 3});
  }

  Plot error_by_model() const {
    std::vector<double> x(models_.size());
    for (std::size_t m = 0; m < x.size(); ++m) {
      x[m] = swept_.empty() ? static_cast<double>(m) : models_[m].economy.*swept_[0].field;
    }
    return Plot({.title = "Error by model",
                 .x_label = swept_.empty() ? "model" : swept_[0].name,
                 .y_label = "largest relative error",
                 .log_y = true})
        .points(x, collect(scores_, &Score::consumption_error), {.label = "in c"})
        .points(x, collect(scores_, &Score::value_error), {.label = "in V"});
  }

  /// k / k* at the even `times`, from x = ln(k / k*), under a solution's policy.
  Array path(std::size_t m, const Solution& solution, double x, const Array& times) const {
    const Array rate = savings(m, solution, calm()) / states_.capital(models_[m].economy);
    const auto slope = [&](double, double at) {
      return interpolate(rate, states_.x[0], states_.x[states_.x.size() - 1], at);
    };
    constexpr int parts = 100;  // fast economies share a plot with slow ones
    Array out(times.size());
    for (double& k : out) {
      k = std::exp(x);
      for (int i = 0; i < parts; ++i) x = runge_kutta(slope, 0, x, times[1] / parts);
    }
    return out;
  }

  Plot transitions(const std::vector<std::size_t>& which) const {
    const Economy& middle = models_[which[which.size() / 2]].economy;
    const Array times = Array::LinSpaced(137, 0, 5 / (steady_slope(middle) - middle.rho));
    Plot plot({.title = "Transition paths" + at_calm(), .x_label = "years", .y_label = "k / k*"});
    int color = 0;
    for (const std::size_t m : which) {
      for (const double x : {states_.x[0], states_.x[states_.x.size() - 1]}) {
        compare(plot, times, path(m, models_[m].solution, x, times),
                path(m, scores_[m].reference, x, times), x < 0 ? name(m) : "", color);
      }
      ++color;
    }
    return key(plot.horizontal(1));
  }

  Plot losses(const char* title, std::vector<double> Model::* history, double steps) const {
    Plot plot({.title = title, .x_label = "step", .y_label = "loss", .log_y = true});
    const auto draw = [&](std::size_t m, const apps::Style& style) {
      const std::vector<double>& loss = models_[m].*history;
      std::vector<double> x(loss.size());
      for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<double>(i + 1) * steps;
      plot.line(x, loss, style);
    };
    for (std::size_t m = 0; m < models_.size(); m += (models_.size() + 99) / 100) {
      draw(m, {.color = apps::gray, .width = 0.7, .opacity = 0.4});
    }
    for (const std::size_t m : shown_) draw(m, {.label = name(m)});
    return plot;
  }

  const std::vector<Model>& models_;
  const std::vector<Score>& scores_;
  const States& states_;
  Array ratio_ = states_.x.exp();  // k / k*
  std::vector<Parameter> swept_;
  std::vector<std::size_t> shown_{0};  // the models that get a line of their own
};

}  // namespace growth

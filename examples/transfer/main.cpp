// Three hundred shops have 60 weeks of sales each: too few for a net of their own, yet no two are
// alike. So one net learns from all, and each shop's copy moves away from it only as far as that
// shop's rows pay for.
#include <manynets/manynets.hpp>

#include <iostream>
#include <random>

#include "support/table.hpp"

namespace mn = manynets;

namespace {

constexpr int shops = 300, known = 60, later = 20;
using Net = mn::Sequential<4, mn::Dense<16, mn::Tanh>, mn::Dense<16, mn::Tanh>, mn::Dense<1>>;

/// The inputs are last week's sales, the price, the season and a promotion. All shops respond in
/// the same curved way, each to its own degree. The noise has variance 0.09.
void simulate(Eigen::MatrixXf& x, Eigen::VectorXf& y, std::mt19937& bits) {
  std::normal_distribution<float> normal;
  const auto near = [&](float mean, float spread) { return mean + spread * normal(bits); };
  const float level = near(0, 0.2F), habit = near(0.4F, 0.1F), elasticity = near(1, 0.3F),
              lift = near(1, 0.3F);
  x.resize(known + later, 4);
  y.resize(known + later);
  const float phase = near(0, 3);
  for (Eigen::Index t = 0; t < y.size(); ++t) {
    const float last = t > 0 ? y[t - 1] : 0, price = near(0, 1),
                promotion = near(0, 1) > 0.5F ? 1 : 0;
    const float season = std::sin(phase + 0.12F * static_cast<float>(t));
    x.row(t) << last, price, season, promotion;
    y[t] = near(level + habit * last - elasticity * std::tanh(2 * price) +
                    lift * promotion * (1 + season) * std::exp(-price * price),
                0.3F);
  }
}

}  // namespace

int main() {
  std::mt19937 bits(1);
  mn::Dataset<float> training, held_out;
  Eigen::MatrixXf x, all_x(shops * known, 4);
  Eigen::VectorXf y, all_y(shops * known);
  for (int k = 0; k < shops; ++k) {
    simulate(x, y, bits);
    training.add(x.topRows(known), y.head(known));
    held_out.add(x.bottomRows(later), y.tail(later));
    all_x.middleRows(k * known, known) = x.topRows(known);
    all_y.segment(k * known, known) = y.head(known);
  }

  mn::Fleet<Net> pooled(1, {.seed = 1});
  const mn::Schedule decay{.cosine = 100, .unit = mn::Unit::Epochs};
  mn::Trainer(pooled, mn::Mse{}, mn::Adam{.learning_rate = 0.01}, {.schedule = decay})
      .fit(mn::Dataset<float>::shared(1, all_x, all_y), {.epochs = 100, .batch_size = 128});
  const mn::Fleet<Net> copies = pooled.replicate(0, shops);

  apps::Table table({"nets", "setting", "held-out squared error"});
  const auto score = [&](mn::Fleet<Net>& fleet) {
    return mn::Trainer(fleet, mn::Mse{}, mn::AdamW{}).evaluate(held_out).mean();
  };

  // Each way takes the setting that validates best on the last training rows, and then trains on
  // all.
  const auto try_way = [&](const char* name, const std::string& setting,
                           const mn::Fleet<Net>& start, const auto& trainer_for) {
    double best = 0, best_loss = std::numeric_limits<double>::infinity();
    for (const double value : {0.01, 0.03, 0.1, 0.3, 1.0, 3.0}) {
      mn::Fleet<Net> fleet = start;
      double loss = 0;
      for (const mn::Outcome& outcome :
           trainer_for(fleet, value)
               .fit(training, {.epochs = 100, .batch_size = 16, .split = mn::Split::last(0.2)})) {
        loss += outcome.validation_loss;
      }
      if (loss < best_loss) best = value, best_loss = loss;
    }
    mn::Fleet<Net> fleet = start;
    trainer_for(fleet, best).fit(training, {.epochs = 100, .batch_size = 16});
    const double error = score(fleet);
    table.row({name, setting + ' ' + apps::number(best), apps::fixed(error, 3)});
    return error;
  };
  const auto pulled = [&](const mn::Numbers& frozen) {
    return [&, frozen](mn::Fleet<Net>& fleet, double pull) {
      return mn::Trainer(
          fleet, mn::Mse{}, mn::AdamW{.learning_rate = 0.01, .weight_decay = 0},
          {.schedule = decay, .frozen = frozen, .anchor = pooled[0].parameters(), .pull = pull});
    };
  };

  const double scratch =
      try_way("from scratch", "weight_decay", mn::Fleet<Net>(shops, {.seed = 1}),
              [&](mn::Fleet<Net>& fleet, double weight_decay) {
                return mn::Trainer(fleet, mn::Mse{},
                                   mn::AdamW{.learning_rate = 0.01, .weight_decay = weight_decay},
                                   {.schedule = decay});
              });
  mn::Fleet<Net> unchanged = copies;
  const double shared = score(unchanged);
  table.row({"one pooled net", "", apps::fixed(shared, 3)});
  try_way("pooled trunk, pulled heads", "pull", copies, pulled({0, 1}));
  const double own = try_way("pooled, then pulled", "pull", copies, pulled({}));

  std::cout << table << "\nPulled nets have " << apps::fixed(own / shared, 2)
            << " times the pooled net's error, and " << apps::fixed(own / scratch, 2)
            << " times that of nets from scratch.\n";
}

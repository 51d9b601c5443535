// A shop has 30,000 products and a year of daily sales for each. Every product gets its own small
// RNN, which learns one day at a time, and all of them train in one call.
#include <manynets/manynets.hpp>

#include <iostream>

#include "demo/flags.hpp"
#include "support/command_line.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"

namespace mn = manynets;
using demo::Product;

/// Yesterday's sales and today's features go in, and today's sales come out.
template <int Inputs>
using Net = mn::Sequential<Inputs, mn::Rnn<7>, mn::Rnn<7>, mn::Dense<1>>;

template <int Inputs>
void train_and_test(const std::vector<Product>& products, const demo::Flags& flags) {
  // One table for each product. They may differ in length, and nothing is copied.
  mn::Dataset<float> training;
  mn::Dataset<float> all_rows;
  for (const auto& [inputs, sales, training_rows] : products) {
    training.borrow(inputs.topRows(training_rows), sales.topRows(training_rows));
    all_rows.borrow(inputs, sales);
  }

  // One net for each table, updated after every row.
  const mn::Widths widths{products[0].inputs.cols(), 7, 7, 1};
  mn::Fleet<Net<Inputs>> fleet(products.size(), widths, {.seed = 1});
  std::cout << "Training " << fleet.size() << " nets (" << fleet.architecture().summary()
            << ") for " << flags.epochs << " epochs" << std::endl;
  mn::Report report;
  std::vector<Eigen::MatrixXf> forecasts;
  const mn::Adam adam{.learning_rate = 6e-4};
  apps::with_trainer(flags.gpu, fleet, mn::Mse{}, adam, [&](auto& trainer, const auto& nets) {
    const apps::Interrupt interrupt;  // after Ctrl-C, the nets that finished are still tested
    report = trainer.fit(mn::series(training, {.truncation = 1}),
                         {.epochs = flags.epochs,
                          .threads = flags.threads,
                          .progress = true,
                          .standardize = mn::Standardize::InputsAndTargets,
                          .stop = interrupt.flag()});
    // Each net runs along its whole history, and is judged on the rows it did not train on.
    forecasts = nets.predict(mn::series(all_rows), {.threads = flags.threads});
  });
  std::cout << report.count(mn::Status::Finished) << " finished in "
            << apps::fixed(report.seconds, 2)
            << " s: " << apps::fixed(report.samples_per_second() / 1e6, 1)
            << " million rows/s with ";
  if (flags.gpu) {
    std::cout << report.plan.reason << '\n';
  } else {
    std::cout << report.plan.instruction_set << ", " << report.plan.lanes << " lanes, "
              << report.plan.threads << " threads\n";
  }

  double net_error = 0;
  double naive_error = 0;
  std::size_t rows = 0;
  for (std::size_t k = 0; k < products.size(); ++k) {
    if (report[k].status != mn::Status::Finished) continue;
    const auto& [inputs, sales, training_rows] = products[k];
    for (Eigen::Index row = training_rows; row < sales.size(); ++row) {
      if (std::isnan(sales[row])) continue;
      net_error += std::abs(forecasts[k](row, 0) - sales[row]);
      naive_error += std::abs(inputs(row, 0) - sales[row]);
      ++rows;
    }
  }
  if (rows == 0) {
    throw std::runtime_error(
        "no series has rows both to train on and to hold out; the row after a gap is for neither");
  }
  std::cout << "Mean absolute error one step ahead, on " << rows << " held-out rows\n"
            << "  nets        " << apps::number(net_error / static_cast<double>(rows), 4) << '\n'
            << "  last value  " << apps::number(naive_error / static_cast<double>(rows), 4) << '\n';
  if (net_error >= naive_error) std::cout << "The nets did no better. Try more --epochs.\n";
}

int main(int argc, char** argv) try {
  const apps::CommandLine line(
      "Trains one small RNN for each product, on generated sales or on your own table.");
  CLI::App& app = line.app();
  demo::Flags flags;
  flags.add_to(app);
  if (const auto status = line.parse(argc, argv)) return *status;

  if (!flags.table.empty()) {
    train_and_test<mn::Dynamic>(demo::read_products(flags), flags);  // the file sets the width
    return 0;
  }
  std::vector<Product> products(static_cast<std::size_t>(flags.products));
  for (std::size_t k = 0; k < products.size(); ++k) products[k] = demo::generate(k, 365, 28);
  train_and_test<14>(products, flags);
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}

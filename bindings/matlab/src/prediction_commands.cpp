// Predictions, and the classes that logits stand for.
#include "commands.hpp"

namespace gateway {
namespace {

/// A copy of the state that the user gave, or zeros. The library replaces it.
NewMatrix first_state(const Value& given, const mn_fleet_info& info, std::int64_t rows) {
  const NewMatrix state(info.parameters.type, rows, info.state);
  if (!given.absent()) assign(given, state.view);
  return state;
}

Results predict(Arguments& in) {
  const mn_fleet fleet = in.handle("the fleet");
  const mn_dataset data = in.handle("the dataset");
  const Value options = in.options(), given = options.field("States");
  const mn_fleet_info info = describe_fleet(fleet);
  const std::int64_t size = info.parameters.rows;
  const mn_view view = read_view(options);
  const NewMatrix states = first_state(given, info, given.given() ? size : 0);
  mn_predict_options values = read_predict_options(options);
  if (given.given()) values.states = &states.view;

  Owned predictions;
  CHECKED(mn_fleet_predict, fleet, data, &view, &values, &predictions.handle);
  mxArray* cells = cell_column(size, [&](std::int64_t k) {
    mn_matrix matrix{};
    CHECKED(mn_predictions_get, predictions.handle, k, std::int64_t{1}, &matrix);
    return copy_of(matrix);
  });
  return {cells, states.array};
}

Results predict_model(Arguments& in) {
  const mn_fleet fleet = in.handle("the fleet");
  const mn_fleet_info info = describe_fleet(fleet);
  const std::int64_t position = in.take("the model's position").position(info.parameters.rows);
  const Matrix inputs = in.take("X").matrix();
  const mn_matrix view = inputs.view();
  const NewMatrix state = first_state(in.options().field("State"), info, 1);
  const NewMatrix outputs(info.parameters.type, view.rows, info.outputs);
  CHECKED(mn_model_predict, fleet, position, &view, info.state > 0 ? &state.view : nullptr,
          &outputs.view);
  return {outputs.array, state.array};
}

struct Logits {
  explicit Logits(Arguments& in)
      : matrix(in.take("the logits").matrix()),
        view(matrix.view()),
        softmax(in.take("the loss").choice({"SoftmaxCrossEntropy", "BinaryCrossEntropy"}) == 0),
        loss(softmax ? "SoftmaxCrossEntropy" : "BinaryCrossEntropy") {}

  Matrix matrix;
  mn_matrix view;
  bool softmax;
  const char* loss;
};

Results probabilities(Arguments& in) {
  const Logits logits(in);
  const NewMatrix result(logits.view.type, logits.view.rows, logits.view.columns);
  CHECKED(mn_class_probabilities, logits.loss, &logits.view, &result.view);
  return {result.array};
}

Results labels(Arguments& in) {
  const Logits logits(in);
  const NewMatrix result(MN_DOUBLE, logits.view.rows, logits.softmax ? 1 : logits.view.columns);
  CHECKED(mn_class_labels, logits.loss, &logits.view, &result.view);
  if (logits.softmax) {
    for (std::int64_t i = 0; i < result.view.rows; ++i) static_cast<double*>(result.view.data)[i]++;
  }
  return {result.array};
}

}  // namespace

Commands prediction_commands() {
  return {{"fleet_predict", predict},
          {"model_predict", predict_model},
          {"class_probabilities", probabilities},
          {"class_labels", labels}};
}

}  // namespace gateway

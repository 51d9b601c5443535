// Predictions, their derivatives, and the classes that logits stand for.
#include "commands.hpp"

namespace gateway {
namespace {

/// A copy of the state that the user gave, or zeros. The library replaces it.
Buffer first_state(const Value& given, const mn_fleet_info& info, std::int64_t rows) {
  Buffer state(info.parameters.type, rows, info.state);
  if (!given.absent()) assign(given, state.view);
  return state;
}

mxArray* cells_of(mn_predictions predictions, std::int64_t size) {
  return cell_column(size, [&](std::int64_t k) {
    mn_matrix matrix{};
    CHECKED(mn_predictions_get, predictions, k, std::int64_t{1}, &matrix);
    return copy_of(matrix);
  });
}

Results predict(Arguments& in) {
  Job& job = in.job();
  const mn_fleet fleet = in.handle("the fleet");
  const mn_dataset data = in.handle("the dataset");
  const Value options = in.options(), given = options.field("States");
  const mn_fleet_info info = describe_fleet(fleet);
  const std::int64_t size = info.parameters.rows;
  const mn_view view = read_view(options);
  const bool carries = given.given();
  const Buffer states = first_state(given, info, carries ? size : 0);
  const mn_predict_options values = read_predict_options(options);
  const auto predictions = std::make_shared<Owned>();
  const auto call = LIBRARY(mn_fleet_predict);
  job.start(
      false,
      [=](const mn_callbacks* callbacks) -> mn_status {
        mn_predict_options all = values;
        all.states = carries ? &states.view : nullptr;
        all.callbacks = callbacks;
        return call(fleet, data, &view, &all, &predictions->handle);
      },
      [=] {
        return record(
            {{"Y", cells_of(predictions->handle, size)}, {"State", copy_of(states.view)}});
      },
      tables_of(data));
  return {};
}

/// One model's prediction, with all that it reads and writes.
struct ModelPrediction {
  explicit ModelPrediction(Arguments& in)
      : fleet(in.handle("the fleet")),
        info(describe_fleet(fleet)),
        position(in.take("the model's position").position(info.parameters.rows)),
        inputs(info.parameters.type, in.take("X").matrix().view()),
        state(first_state(in.options().field("State"), info, 1)),
        outputs(info.parameters.type, inputs.view.rows, info.outputs) {}

  mn_status operator()(const mn_callbacks* callbacks) const {
    return call(fleet, position, &inputs.view, info.state > 0 ? &state.view : nullptr,
                &outputs.view, callbacks);
  }
  mxArray* result() const {
    return record({{"Y", copy_of(outputs.view)}, {"State", copy_of(state.view)}});
  }

  decltype(&mn_model_predict_with) call = LIBRARY(mn_model_predict_with);
  mn_fleet fleet;
  mn_fleet_info info;
  std::int64_t position;
  Buffer inputs, state, outputs;
};

Results predict_model(Arguments& in) {
  Job& job = in.job();
  const ModelPrediction prediction(in);
  job.start(false, prediction, [=] { return prediction.result(); });
  return {};
}

Results predict_model_at_once(Arguments& in) {
  const ModelPrediction prediction(in);
  check([&] { return prediction(nullptr); });
  return {prediction.result()};
}

Results derivative(Arguments& in) {
  const mn_fleet fleet = in.handle("the fleet");
  const mn_fleet_info info = describe_fleet(fleet);
  const std::int64_t position = in.take("the model's position").position(info.parameters.rows);
  const Matrix points = in.take("X").matrix();
  const mn_matrix view = points.view();
  const std::int64_t first = in.take("the first input").position(info.inputs);
  const Value next = in.take("the second input");
  const std::int64_t second = next.given() ? next.position(info.inputs) : -1;
  const NewMatrix result(info.parameters.type, view.rows, info.outputs);
  CHECKED(mn_model_derivative, fleet, position, &view, first, second, &result.view);
  return {result.array};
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
          {"model_predict_at_once", predict_model_at_once},
          {"model_derivative", derivative},
          {"class_probabilities", probabilities},
          {"class_labels", labels}};
}

}  // namespace gateway

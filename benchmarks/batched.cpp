// The five workloads with their widths fixed at compile time.

#include "with_library.hpp"

namespace bench {
namespace {

/// Calls `use<Kind, Inputs, Width>()` with the workload's shape.
template <const Workload& Shape, const Workload&... Others>
auto with_one_of(const Workload& workload, const auto& use) {
  if (workload.same_net(Shape)) {
    return use.template operator()<Shape.kind, Shape.inputs, Shape.width>();
  }
  if constexpr (sizeof...(Others) > 0) {
    return with_one_of<Others...>(workload, use);
  } else {
    throw std::invalid_argument("the benchmark is not built for this net");
  }
}

auto with_shape(const Workload& workload, const auto& use) {
  return with_one_of<rnn_online, mlp_small, mlp_wide, lstm, hjb>(workload, use);
}

}  // namespace

Batched batched(const Problem& problem) {
  return with_shape(problem.workload, [&]<Kind K, Index Inputs, Index Width>() {
    return prepare<K, Inputs, Width>(problem);
  });
}

void fit_once(const Workload& workload, int threads) {
  mn::Dataset<float> data;
  for (Index k = 0; k < workload.models; ++k) {
    const Table table = make_table(workload, k, workload.rows);
    data.add(table.inputs, table.targets);
  }
  with_shape(workload, [&]<Kind K, Index Inputs, Index Width>() {
    auto fleet = make_fleet<K, Inputs, Width>(workload);
    fit<K>(fleet, data, workload, {.threads = threads, .shuffle = true});
  });
}

}  // namespace bench

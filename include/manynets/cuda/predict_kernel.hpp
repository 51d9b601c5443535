// The kernel that runs each model along its table.
#pragma once

#include <manynets/cuda/chip_net.hpp>

namespace manynets::inline MANYNETS_ISA::detail::gpu {

struct PredictJob {
  const float* inputs;
  const float* weights;
  const float* scaling;  // or null
  float* state;          // of a series, whose launches start from it and leave the last
  float* out;            // column by column
  Index rows;            // of `out`
  int count;             // samples
};

template <class Net, Form F>
struct PredictKernel {
  static constexpr int threads = F.threads, block = std::max(threads, warp), least_blocks = 1;

  Setup<Net::depth> setup;
  const PredictJob* jobs;
  int models;
  int begin, end;  // the samples of this launch

  constexpr int items() const { return models; }
  constexpr int floats() const { return setup.map.size; }

  template <class Group>
  MANYNETS_ON_CHIP void operator()(const Group& group, float* chip, int item, bool real) const {
    const PredictJob job = jobs[item];
    ChipNet<Net, F, Group> net(group, chip, setup, job.weights, 1, job.scaling);
    const int most = std::min(group.most(job.count), int{end}),
              per_pass = F.series ? setup.map.steps : setup.map.samples;
    for (int first = begin; first < most; first += per_pass) {
      const int size = std::min(most - first, int{per_pass}), steps_before = net.steps();
      net.resize(F.series ? size : setup.map.steps, size);
      group.phase([&](auto& thread) {
        net.read(thread, job.inputs, first, [&](int wanted, int t) {
          const int place = std::min(wanted, job.count - 1);
          return F.series ? place : place * setup.stride + t;
        });
        if constexpr (F.series) {
          net.each_state(thread, [&](Rows state, int unit, int place) {
            state[-1][unit] = first > begin ? state[steps_before - 1][unit]
                              : real        ? job.state[place]
                                            : 0;
          });
        }
      });
      net.forward();
      group.phase([&](auto& thread) {
        if (real) write(thread, net, job, first);
      });
    }
  }

 private:
  template <class Thread, class ChipNet>
  MANYNETS_ON_CHIP void write(Thread& thread, const ChipNet& net, const PredictJob& job,
                              int first) const {
    const ScalingRow scaling{net.inputs(), net.outputs()};
    each_tile<false>(thread, net.outputs(), net.scored_rows(), [&](int o, int row) {
      const auto [t, place] = net.locate(row, first);
      if (place >= job.count) return;
      Value y = net.output()[row][o];
      if (job.scaling) {
        y = to_user_units<Value>(y, job.scaling[scaling.output_offset(o)],
                                 job.scaling[scaling.output_scale(o)]);
      }
      const Index at = F.series ? place : Index{place} * (net.steps() - net.first_scored()) + t;
      job.out[o * job.rows + at] = y[0];
    });
    const int last = std::min(int{job.count}, int{end}) - 1 - first;
    if (!F.series || last < 0 || last >= net.steps()) return;
    net.each_state(thread,
                   [&](Rows state, int unit, int place) { job.state[place] = state[last][unit]; });
  }
};

}  // namespace manynets::inline MANYNETS_ISA::detail::gpu

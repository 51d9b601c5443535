// The tuned Eigen models, with their matrix products by LIBXSMM's kernels, which it generates for
// each shape and this CPU.
#include <libxsmm.h>

#include <stdexcept>

#include "../../each_model.hpp"
#include "../../eigen/hjb.hpp"
#include "../../eigen/lstm.hpp"
#include "../../eigen/mlp.hpp"
#include "../../eigen/rnn.hpp"
#include "peer.hpp"

namespace bench {
namespace {

template <class Kernel>
Kernel checked(Kernel kernel) {
  if (kernel == nullptr) throw std::runtime_error("LIBXSMM has no kernel for this CPU");
  return kernel;
}

/// The numbers of all operands lie without gaps, so a type says all about its shape.
class XsmmProducts {
 public:
  static void set(auto&& to, const auto& value) { put<false>(to, value); }
  static void add(auto&& to, const auto& value) { put<true>(to, value); }

 private:
  template <class M>
  static constexpr bool transposed = M::IsRowMajor && !M::IsVectorAtCompileTime;

  template <bool Add>
  static void put(auto& to, const auto& value) {
    if constexpr (Add) {
      to += value;
    } else {
      to = value;
    }
  }

  template <bool Add, class A, class B>
  static void put(auto& to,
                  const Eigen::CwiseBinaryOp<Eigen::internal::scalar_sum_op<float>, A, B>& sum) {
    put<Add>(to, sum.lhs());
    put<true>(to, sum.rhs());
  }

  template <bool Add, class A, class B, int Option>
  static void put(auto& to, const Eigen::Product<A, B, Option>& product) {
    constexpr int m = A::RowsAtCompileTime, k = A::ColsAtCompileTime, n = B::ColsAtCompileTime;
    static const libxsmm_mmfunction<float> multiply(
        transposed<B> ? LIBXSMM_GEMM_FLAG_TRANS_B : LIBXSMM_GEMM_FLAG_NONE, m, n, k, m,
        transposed<B> ? n : k, m, 1, Add ? 1 : 0, LIBXSMM_GEMM_PREFETCH_NONE);
    const float* left = product.lhs().data();
    eigen::Matrix<m, k> turned;
    if constexpr (transposed<A>) {  // which its products do not take
      transpose<k, m>(left, turned.data());
      left = turned.data();
    }
    checked(multiply.kernel().smm)(left, product.rhs().data(), to.data());
  }

  template <unsigned Rows, unsigned Columns>
  static void transpose(const float* from, float* to) {
    static const libxsmm_xtransfunction kernel = [] {
      libxsmm_descriptor_blob blob;
      return checked(libxsmm_dispatch_trans(
          libxsmm_trans_descriptor_init(&blob, sizeof(float), Rows, Columns, Columns)));
    }();
    const unsigned from_stride = Rows, to_stride = Columns;
    kernel(from, &from_stride, to, &to_stride);
  }
};

template <const Workload& W>
using Mlp = eigen::Mlp<W.inputs, W.width, W.batch, XsmmProducts>;

Outcome fit(const Problem& problem, int threads) {
  const Workload& workload = problem.workload;
  if (workload.same_net(rnn_online)) {
    return fit_each<eigen::OnlineRnn<rnn_online.inputs, rnn_online.width, XsmmProducts>>(problem,
                                                                                         threads);
  }
  if (workload.same_net(mlp_small)) return fit_each<Mlp<mlp_small>>(problem, threads);
  if (workload.same_net(mlp_wide)) return fit_each<Mlp<mlp_wide>>(problem, threads);
  if (workload.same_net(lstm)) {
    return fit_each<eigen::Lstm<lstm.inputs, lstm.width, lstm.batch, XsmmProducts>>(problem,
                                                                                    threads);
  }
  return fit_each<eigen::Hjb<hjb.width, hjb.batch, XsmmProducts>>(problem, threads);
}

}  // namespace

Sides sides_of(const Problem& problem, int threads) {
  libxsmm_init();
  return {{"libxsmm", [&problem, threads] { return fit(problem, threads); }}};
}

}  // namespace bench

// V at a pack of points, with its slopes V_k along some directions s_k and its generator
// L V = b . grad V + 1/2 sum_k s_k' H s_k. For V = g + h m of form.hpp,
//
//   V_k = g_k + h_k m + h m_k,     L V = L g + m L h + h L m + sum_k h_k m_k,
//
// and where m = e^n - 1,  m_k = e^n n_k  and  L m = e^n (L n + sum_k n_k^2 / 2).
#pragma once

#include <manynets/control/form.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

/// Its arrays have a row for each plane of the net: the value, the generator, and then the slopes.
template <Real T>
class ValuePass {
  using P = Pack<T>;

 public:
  ValuePass(Context<T>& context, const ValueFunction& function, Index directions)
      : context_(context),
        form_(function.form),
        net_(context.problem.net(function.net, directions)),
        features_(context.model->shape.features),
        inputs_(form_.inputs.size()),
        parameters_(function.net.parameters),
        planes_(2 + directions),
        parts_(2 + features_),
        still_(context.model->shape.coordinates()),
        g_(planes_),
        h_(planes_),
        m_(planes_),
        v_(planes_),
        by_(planes_),
        pulls_(features_),
        squares_(form_.coefficients(features_)),
        work_(lanes<T> * static_cast<double>(planes_) *
              (0.1 * static_cast<double>(function.weights.size()) + 60)) {}

  P value() const { return v_[0]; }
  P generator() const { return v_[1]; }
  P slope(Index k) const { return v_[2 + k]; }
  P unit() const { return h_[0]; }
  const P* inputs(Index plane) const { return net_->input + plane * inputs_; }

  /// A null `drift` is zero. `directions` has a row of coordinates for each.
  void forward(const T* weights, const P* x, const P* drift, const P* directions) {
    seed(x, drift, directions);
    net_->forward(weights);
    std::copy_n(net_->output, planes_, m_.data());
    if (form_.quadratic) add_quadratic(weights + parameters_);
    if (form_.exponential) {
      for (Index p = 2; p < planes_; ++p) m_[1] += m_[p] * m_[p] * 0.5;
      growth_ = exp(m_[0]);
      m_[0] = growth_ - 1;
      for (Index p = 1; p < planes_; ++p) m_[p] *= growth_;
    }
    v_[0] = g_[0] + h_[0] * m_[0];
    for (Index p = 1; p < planes_; ++p) v_[p] = g_[p] + h_[p] * m_[0] + h_[0] * m_[p];
    for (Index p = 2; p < planes_; ++p) v_[1] += h_[p] * m_[p];
    context_.work += work_;
  }

  /// The slopes of some result by each plane of V, for `backward`, which sets them back to zero.
  P& by_value() { return by_[0]; }
  P& by_generator() { return by_[1]; }
  P& by_slope(Index k) { return by_[2 + k]; }

  /// Gives `row` that result's slope by each weight, at each point.
  void backward(const T* weights, P* row, bool add) {
    P* to = net_->output_slopes;
    to[0] = 0;
    for (Index p = 0; p < planes_; ++p) to[0] += by_[p] * h_[p];
    to[1] = by_[1] * h_[0];
    for (Index p = 2; p < planes_; ++p) to[p] = by_[1] * h_[p] + by_[p] * h_[0];
    if (form_.exponential) {
      to[0] *= growth_;
      for (Index p = 1; p < planes_; ++p) to[0] += to[p] * m_[p];
      for (Index p = 2; p < planes_; ++p) to[p] = to[p] * growth_ + to[1] * m_[p];
      to[1] *= growth_;
    }
    if (form_.quadratic) quadratic_backward(to, row + parameters_, add);
    net_->backward(weights, LaneSink<T>{row, add});
    std::fill(by_.begin(), by_.end(), P(0));
    context_.work += work_;
  }

 private:
  /// Fills in the planes of g, h and the net's inputs.
  void seed(const P* x, const P* drift, const P* directions) {
    P* z = net_->input;
    g_[1] = h_[1] = 0;
    std::fill_n(z + inputs_, inputs_, P(0));
    for (Index p = drift || planes_ == 2 ? 1 : 2; p < planes_; ++p) {
      const P* line = p > 1 ? directions + (p - 2) * still_.size() : drift ? drift : still_.data();
      const auto put = [&](const Bent<T>& from, double gain, P* to, Index stride) MANYNETS_LAMBDA {
        to[0] = from.value.value * gain;
        if (p > 1 || drift) to[p * stride] = slope_of(from) * gain;
        if (p > 1) to[stride] += curve_of(from) * (0.5 * gain);
      };
      context_.model->ingredients(x, line, parts_.data());
      if (form_.on_guess) put(parts_[0], 1, g_.data(), 1);
      put(form_.unit == Form::one ? Bent<T>(1) : parts_[form_.unit - 1], form_.scale, h_.data(), 1);
      for (Index j = 0; j < inputs_; ++j) {
        const Input& input = form_.inputs[j];
        put(input.raw(x, line, &parts_[2]), input.gain, z + j, inputs_);
      }
    }
    for (Index j = 0; j < inputs_; ++j) z[j] -= form_.inputs[j].centre * form_.inputs[j].gain;
  }

  /// Adds sum_i z_i (c_i + sum_{j <= i} c_ij z_j). Each c_i comes before its c_ij.
  void add_quadratic(const T* c) {
    const P* z = inputs(0);
    std::fill(pulls_.begin(), pulls_.end(), P(0));  // the gradient by z
    for (Index i = 0, at = 0; i < features_; ++i) {
      P factor = c[at++];
      for (Index j = 0; j <= i; ++j, ++at) {
        P square = 0;
        for (Index p = 2; p < planes_; ++p) square = fma(inputs(p)[i], inputs(p)[j], square);
        m_[1] = fma(squares_[at] = square, c[at], m_[1]);
        factor = fma(z[j], c[at], factor);
        pulls_[j] = fma(z[i], c[at], pulls_[j]);
      }
      m_[0] = fma(z[i], factor, m_[0]);
      pulls_[i] += factor;
    }
    for (Index p = 1; p < planes_; ++p) {
      for (Index i = 0; i < features_; ++i) m_[p] = fma(pulls_[i], inputs(p)[i], m_[p]);
    }
  }

  void quadratic_backward(const P* by, P* row, bool add) {
    const P* z = inputs(0);
    if (!add) std::fill_n(row, squares_.size(), P(0));
    for (Index i = 0, at = 0; i < features_; ++i) {
      pulls_[i] = 0;
      for (Index p = 1; p < planes_; ++p) pulls_[i] = fma(by[p], inputs(p)[i], pulls_[i]);
      const P linear = fma(by[0], z[i], pulls_[i]);
      row[at++] += linear;
      for (Index j = 0; j <= i; ++j, ++at)
        row[at] += linear * z[j] + z[i] * pulls_[j] + by[1] * squares_[at];
    }
  }

  Context<T>& context_;
  const Form& form_;
  std::unique_ptr<AnyNet<T>> net_;
  Index features_, inputs_, parameters_, planes_;
  Buffer<Bent<T>> parts_;
  Buffer<P> still_, g_, h_, m_, v_, by_, pulls_, squares_;
  P growth_ = 1;  // e^n
  double work_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb

#include "forecast/models/regression.hpp"

#include <Eigen/Cholesky>

#include <optional>

#include "forecast/models/history.hpp"
#include "forecast/models/level.hpp"
#include "forecast/models/regressor.hpp"

namespace forecast {
namespace {

using Eigen::Index;
using Table = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Index index(std::size_t i) { return static_cast<Index>(i); }

/// The inverse of the Cholesky factor. Solving for the identity would also work on its zeros.
Eigen::MatrixXd inverse_root(const Eigen::MatrixXd& matrix) {
  Eigen::MatrixXd root = matrix.llt().matrixL();
  for (Index j = root.cols() - 1, below = 0; j >= 0; --j, ++below) {
    root(j, j) = 1 / root(j, j);
    root.col(j).tail(below) =
        root.bottomRightCorner(below, below) * root.col(j).tail(below) * -root(j, j);
  }
  return root;
}

/// Terms whose coefficients share a variance. Fitting that gives each a prior with heavy tails,
/// which silences a doubtful term and leaves a clear one whole.
struct Group {
  Index first, count;
  double usual;        ///< the coefficients' deviation without evidence, in units of the noise's
  Belief belief = {};  ///< in its place
  double variance = 0;
};

class Fit {
 public:
  explicit Fit(const RegressionTask& task) : task_(task), steps_(task.columns.width) {
    for (std::size_t t = 0, last = 0, next_shift = 0; t < task.values.size(); ++t) {
      if (!known(task.values[t])) continue;
      Level::Row& row = level_.rows.emplace_back(Level::Row{t, static_cast<double>(t - last)});
      for (; next_shift < task.shifts.size() && task.shifts[next_shift] <= t; ++next_shift)
        row.steps_since = Level::anew;
      last = t;
      end_ += t < task.end ? 1 : 0;
    }
    first_ = end_ - std::min<std::size_t>(end_, 5000);
    level_.wander = std::min(level_.wander, task.most_wander);
    add_calendar();
    calendar_terms_ = terms_;
    add_features();
  }

  Regression result() && {
    for (int pass = 0; pass < 6; ++pass) {
      solve();
      const std::vector<double> left = leftovers();
      // These tests need the level and the weights that `solve` had.
      bool grown = pass < 2 && add_bends(left);
      if (!grown && pass < 3 && nets_ && nets_help(left)) add_nets(), grown = true;
      const double wander = level_.wander;
      level_.choose_wander(left, first_, end_, task_.most_wander);
      residuals_ = level_.residuals(left);
      const bool reweighed = task_.robust && reweigh();
      if (!grown && !reweighed && wander == level_.wander) break;
    }
    Regression found{std::vector<float>(steps_), std::vector<float>(steps_),
                     std::vector<float>(task_.values.size(), gap),
                     std::vector<Belief>(task_.columns.count + 1),
                     std::vector<Regression::Ends>(task_.columns.count)};
    const Index own = terms_ - calendar_terms_;
    Eigen::Map<Eigen::VectorXf>(found.effect.data(), index(steps_)) =
        (design_.middleCols(calendar_terms_, own) * coefficients_.tail(own)).cast<float>();
    for (std::size_t i = 0; i < residuals_.size(); ++i)
      found.residuals[level_.rows[i].step] = static_cast<float>(residuals_[i]);
    for (const Term& term : features_) describe(term, found);
    add_doubt(found.doubt);
    return found;
  }

 private:
  struct Term {
    Regressor regressor;
    std::size_t column, line;  // the last is a position in `groups_`
    double unit;               // its coefficient for each unit of a `Belief`
    std::size_t bends = 0;     // the same, or 0 for none
  };

  std::size_t add_group(Index count, double usual, Belief belief = {}) {
    if (terms_ + count > design_.cols())
      design_.conservativeResizeLike(
          Table::Zero(index(steps_), terms_ + count + index(task_.columns.count) + 24));
    groups_.push_back({std::exchange(terms_, terms_ + count), count, usual, belief});
    return groups_.size() - 1;
  }

  /// A short season has a term for each slot, and a long one is straight between knots.
  void add_calendar() {
    const auto span =
        static_cast<double>(level_.rows[end_ - 1].step - level_.rows[first_].step + 1);
    add_group(1, 1);
    for (std::size_t t = 0; t < steps_; ++t) design_(index(t), 0) = static_cast<double>(t) / span;
    for (const Season& season : task_.seasons) {
      if (span < 1.5 * season.steps) continue;
      const bool shortest = &season == task_.seasons.data();
      const std::size_t knots = std::min<std::size_t>(season.slots, shortest ? 53 : 28);
      const Index first = groups_[add_group(index(knots), 0.3)].first;
      for (std::size_t t = 0; t < steps_; ++t) {
        const std::size_t at = season.slot[t] * knots, knot = at / season.slots;
        const double part =
            static_cast<double>(at % season.slots) / static_cast<double>(season.slots);
        design_(index(t), first + index(knot)) = 1 - part;
        design_(index(t), first + index((knot + 1) % knots)) += part;
      }
    }
  }

  Belief belief_of(std::size_t column) const {
    return column < task_.common.beliefs.size() ? task_.common.beliefs[column] : Belief();
  }

  void add_line(Regressor regressor, std::size_t column, double unit, Belief belief) {
    belief = {belief.mean * unit, belief.variance * unit * unit};
    if (!regressor.varies() && belief.variance == 0)
      return unknown_.push_back(std::move(regressor));
    const double usual = regressor.is_flag() ? 0.7 : 0.15 / regressor.deviation();
    const std::size_t line = add_group(1, usual, belief);
    for (std::size_t t = 0; t < steps_; ++t) design_(index(t), terms_ - 1) = regressor.line(t);
    features_.push_back({std::move(regressor), column, line, unit});
  }

  void add_features() {
    std::vector<std::size_t> fitted;
    for (std::size_t i = first_; i < end_; ++i) fitted.push_back(level_.rows[i].step);
    for (const std::size_t f : moving_columns(task_.columns, task_.common.regressed)) {
      Regressor regressor(task_.columns[f], fitted);
      const double unit = task_.relative_unit / regressor.unit();
      add_line(std::move(regressor), f, unit, belief_of(f));
    }
    if (std::ranges::all_of(task_.nets, [](float value) { return value == 0; })) return;
    nets_.emplace(task_.nets, fitted, false);
    const Belief belief = belief_of(task_.columns.count);
    if (belief.mean * belief.mean > 9 * belief.variance) add_nets();
  }

  void add_nets() {
    const Belief belief = belief_of(task_.columns.count);
    add_line(*std::exchange(nets_, {}), task_.columns.count, 1,
             belief.variance > 0 ? belief : Belief{0, 0.5});
  }

  /// Whether the nets know something that the other terms cannot say, such as an interaction. If
  /// not, those are better alone: they go on beyond the values that were seen, and nets level off.
  bool nets_help(std::span<const double> left) {
    const Table table = whitened(2, [&](std::size_t i, double* row) {
      row[0] = nets_->line(level_.rows[i].step), row[1] = left[i];
    });
    const double explained =
        (root_ * (table_.leftCols(terms_).transpose() * table.col(0))).squaredNorm() / noise_;
    const double own = std::max(table.col(0).squaredNorm() - explained, 1e-12);
    return table.col(0).dot(table.col(1)) > 4 * std::sqrt(own * noise_);
  }

  /// The rows' surprises, once the level is taken out of each column that `columns` writes.
  template <class Columns>
  Table whitened(Index width, const Columns& columns) const {
    Table table(index(end_ - first_), width);
    for (std::size_t i = first_; i < end_; ++i) columns(i, &table(index(i - first_), 0));
    std::vector<double> levels(static_cast<std::size_t>(width));
    double* cell = table.data();
    level_.run(first_, end_, [&](std::size_t /*row*/, double gain, double unit) {
      const double scale = 1 / unit;
      for (double& level : levels) {
        const double surprise = *cell - level;
        level += gain * surprise;
        *cell++ = scale * surprise;
      }
    });
    return table;
  }

  /// Alternates between the coefficients and MacKay's updates of the variances.
  void solve() {
    Eigen::VectorXd means = Eigen::VectorXd::Zero(terms_ + 1), variances(terms_);
    for (const Group& group : groups_) means[group.first] = group.belief.mean;
    const Eigen::VectorXd believed = design_.leftCols(terms_) * means.head(terms_);
    const Table& table = table_ = whitened(terms_ + 1, [&](std::size_t i, double* row) {
      const std::size_t t = level_.rows[i].step;
      *std::copy_n(&design_(index(t), 0), terms_, row) = task_.values[t] - believed[index(t)];
    });
    Eigen::MatrixXd products = Eigen::MatrixXd::Zero(terms_ + 1, terms_ + 1);
    products.selfadjointView<Eigen::Lower>().rankUpdate(table.transpose());
    const Eigen::VectorXd moments = products.row(terms_).head(terms_);
    const auto rows = static_cast<double>(std::max<Index>(table.rows() - 1, 1));
    const double total = products(terms_, terms_) / rows + 1e-12;
    // How far a large coefficient may loosen its own prior. In few rows, one is often luck.
    const double boldness = 1.5 / (1 + std::pow(25 / rows, 2));
    const bool first = noise_ == 0;
    if (first) noise_ = total / 2;
    for (Group& group : groups_) {
      if (group.variance == 0)
        group.variance = 30 * total * group.usual * group.usual + group.belief.variance;
    }
    for (int round = first ? 4 : 3; round-- > 0;) {
      for (const Group& group : groups_)
        variances.segment(group.first, group.count).fill(group.variance);
      Eigen::MatrixXd precision = products.topLeftCorner(terms_, terms_) / noise_;
      precision.diagonal() = (1 + 1e-10) * precision.diagonal() + variances.cwiseInverse();
      root_ = inverse_root(precision);
      const Eigen::VectorXd away = root_.transpose() * (root_ * moments) / noise_;
      coefficients_ = means.head(terms_) + away;
      determined_ = 1 - root_.colwise().squaredNorm().transpose().array() / variances.array();
      if (round == 0) break;
      const double squares = products(terms_, terms_) - away.dot(moments) -
                             noise_ * away.cwiseAbs2().cwiseQuotient(variances).sum();
      noise_ = (std::max(squares, 0.0) + total / rows) /
               (std::max(rows - determined_.sum(), 0.0) + 1 / rows);
      for (Group& group : groups_) {
        const bool shared = group.belief.variance > 0;
        const double weight = shared ? 3 : 1;
        const double expected = shared ? group.belief.variance : noise_ * group.usual * group.usual;
        group.variance =
            (away.segment(group.first, group.count).squaredNorm() * (shared ? 1 : boldness) +
             weight * expected) /
            (determined_.segment(group.first, group.count).sum() + weight);
      }
    }
  }

  std::vector<double> leftovers() const {
    const Eigen::VectorXd fitted = design_.leftCols(terms_) * coefficients_;
    std::vector<double> left;
    left.reserve(level_.rows.size());
    for (const Level::Row& row : level_.rows)
      left.push_back(task_.values[row.step] - fitted[index(row.step)]);
    return left;
  }

  /// Huber's weights. Returns whether they have moved much.
  bool reweigh() {
    std::vector<float> sizes;
    for (std::size_t i = first_; i < end_; ++i)
      sizes.push_back(static_cast<float>(std::abs(residuals_[i])));
    const double limit = 2 * quantile_of(std::move(sizes), 0.68) + 1e-4;
    bool moved = false;
    for (std::size_t i = 0; i < residuals_.size(); ++i) {
      const double weight = limit / std::max(std::abs(residuals_[i]), limit);
      moved |= i < end_ && weight < 0.5 * level_.rows[i].weight;
      level_.rows[i].weight = weight;
    }
    return moved;
  }

  /// Lets a number's effect bend if it is strong, or if a V shape explains some of what is left.
  bool add_bends(std::span<const double> left) {
    const Index count = index(features_.size());
    const Table table = whitened(count + 1, [&](std::size_t i, double* row) {
      for (Index k = 0; const Term& term : features_)
        row[k++] = std::abs(design_(index(level_.rows[i].step), groups_[term.line].first));
      row[count] = left[i];
    });
    const Eigen::VectorXd sizes =
                              table.cwiseAbs2().transpose() * Eigen::VectorXd::Ones(table.rows()),
                          moments = table.transpose() * table.col(count);
    bool added = false;
    for (Index k = 0; k < count; ++k) {
      Term& term = features_[static_cast<std::size_t>(k)];
      const std::vector<Regressor::Bend>& bends = term.regressor.bends();
      if (bends.empty() || term.bends > 0) continue;
      const double size = std::sqrt(sizes[k] * noise_) + 1e-30;
      const Index line = groups_[term.line].first;
      if (std::abs(moments[k]) < 2.5 * size &&
          std::abs(coefficients_[line]) < 8 * root_.col(line).norm())
        continue;
      term.bends = add_group(index(bends.size()), 0.2 / term.regressor.deviation());
      for (Index j = groups_[term.bends].first; const Regressor::Bend& bend : bends) {
        for (std::size_t t = 0; t < steps_; ++t)
          design_(index(t), j) = bend.at(term.regressor.line(t));
        ++j;
      }
      added = true;
    }
    return added;
  }

  void describe(const Term& term, Regression& found) const {
    const Group& group = groups_[term.line];
    const double slope = coefficients_[group.first], share = determined_[group.first];
    if (share > 0.02) {  // without the prior's pull
      found.estimates[term.column] = {
          (group.belief.mean + (slope - group.belief.mean) / share) / term.unit,
          root_.col(group.first).squaredNorm() / share / (term.unit * term.unit)};
    }
    for (std::size_t side = 0; side < 2 && term.column < found.ends.size(); ++side) {
      const double x = term.regressor.ends()[side];
      double effect = slope * x;
      for (Index j = 0; term.bends > 0 && j < groups_[term.bends].count; ++j) {
        effect += coefficients_[groups_[term.bends].first + j] *
                  term.regressor.bends()[static_cast<std::size_t>(j)].at(x);
      }
      found.ends[term.column].effects[side] = static_cast<float>(effect);
      found.ends[term.column].is_flag = term.regressor.is_flag();
    }
  }

  /// The level has taken up the recent rows' effect, so what counts is the change from those.
  void add_doubt(std::span<float> doubt) const {
    const Index own = terms_ - calendar_terms_;
    Eigen::RowVectorXd recent = Eigen::RowVectorXd::Zero(own);
    level_.run(first_, end_, [&](std::size_t i, double gain, double /*unit*/) {
      recent +=
          gain * (design_.row(index(level_.rows[i].step)).segment(calendar_terms_, own) - recent);
    });
    Eigen::VectorXd change(own);
    for (std::size_t t = task_.end; t < steps_; ++t) {
      // Row by row, since Eigen would start threads of its own for a product of matrices.
      change = design_.row(index(t)).segment(calendar_terms_, own) - recent;
      double variance = (root_.bottomRightCorner(own, own) * change).squaredNorm();
      for (const Term& term : features_) {
        const Group& line = groups_[term.line];
        if (term.column == task_.columns.count) continue;
        const double slope = std::abs(coefficients_[line.first]);
        const double novelty =
            term.regressor.varies() ? term.regressor.novelty(t) : 0;  // else the table knows it
        variance +=
            std::pow(std::max(slope * term.regressor.unsure(t), task_.relative_unit * novelty), 2);
      }
      for (const Regressor& regressor : unknown_)
        variance += std::pow(task_.relative_unit * regressor.novelty(t), 2);
      doubt[t] = static_cast<float>(std::sqrt(variance));
    }
  }

  const RegressionTask& task_;
  std::size_t steps_;
  Level level_;
  std::size_t first_ = 0, end_ = 0;  // of the level's rows that are fitted
  Table design_;                     // a row for each step, and spare columns after `terms_`
  Index terms_ = 0, calendar_terms_ = 0;
  std::vector<Group> groups_;
  std::vector<Term> features_;
  std::vector<Regressor> unknown_;  // they first move after the fitted rows
  std::optional<Regressor> nets_;   // until they are a term
  Table table_;                     // as `solve` last whitened it
  Eigen::VectorXd coefficients_;
  Eigen::ArrayXd determined_;  // the share of each that comes from the rows, and not from its prior
  Eigen::MatrixXd root_;       // the coefficients' covariance is root' root
  double noise_ = 0;           // a variance
  std::vector<double> residuals_;
};

}  // namespace

Regression Regression::fit(const RegressionTask& task) { return Fit(task).result(); }

/// Random effects, in which a series far from the others weighs less.
std::vector<Belief> beliefs_from(std::span<const std::vector<Belief>* const> estimates) {
  std::vector<Belief> beliefs(estimates.empty() ? 0 : estimates[0]->size());
  for (std::size_t f = 0; f < beliefs.size(); ++f) {
    std::vector<Belief> all;
    std::vector<float> means;
    for (const std::vector<Belief>* one : estimates) {
      if ((*one)[f].variance > 0)
        all.push_back((*one)[f]), means.push_back(static_cast<float>(all.back().mean));
    }
    if (all.empty()) continue;
    double mean = median(means), between = 0, precision = 0;
    for (int round = 0; round < 20; ++round) {
      Mean centre, excess;
      for (const Belief& one : all) {
        const double variance = one.variance + between, square = std::pow(one.mean - mean, 2);
        const double weight = round == 0 ? 1 : 5 / (4 + square / variance);
        centre = {centre.sum + weight * one.mean / variance, centre.count + weight / variance};
        excess = {excess.sum + (weight * square - one.variance) / (variance * variance),
                  excess.count + 1 / (variance * variance)};
      }
      mean = centre.value(), precision = centre.count, between = std::max(excess.value(), 0.0);
    }
    // A few series may agree by luck, and then a weak effect is likelier to be none.
    const auto count = static_cast<double>(all.size());
    const double trust = mean * mean * precision / (mean * mean * precision + 1);
    beliefs[f] = {trust * mean, between + 1 / precision + std::pow(0.5 * trust * mean, 2) / count};
  }
  return beliefs;
}

}  // namespace forecast

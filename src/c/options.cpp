// Lists the library's tables of options, losses and optimizers as rows of `mn_option`.

#include <deque>
#include <manynets/control/options.hpp>
#include <manynets/equations/polish.hpp>
#include <manynets/loss/names.hpp>
#include <manynets/runtime/optimizer.hpp>

#include "arguments.hpp"

namespace capi {
namespace {

using mn::detail::OptionRule;

class Table {
 public:
  Table() {
    add<mn::FitOptions>("fit");
    add_optimizers(mn::runtime::Optimizer(mn::Adam{}));
    add<mn::TrainerOptions>("trainer");
    add<mn::Schedule>("schedule");
    std::apply(
        [&]<class... L>(mn::detail::NamedLoss<L>... loss) {
          (add_group<L>("loss", loss.name, loss.help), ...);
        },
        mn::detail::built_in_losses);
    add<mn::PolishOptions>("polish");
    add<mn::SolveOptions>("solve");
  }

  std::vector<mn_option> rows;

 private:
  template <class... O>
  void add_optimizers(const mn::detail::OneOf<O...>& /*any*/) {
    (add_group<O>("optimizer", keep(std::string(O::name)), keep(text("PyTorch's ", O::name, '.'))),
     ...);
  }

  template <class Owner>
  void add_group(const char* group, const char* name, const char* help) {
    rows.push_back({group, name, MN_OPTION_GROUP, {}, 0, 0, 0, "", help});
    add<Owner>(name);
  }

  template <class Owner>
  void add(const char* group) {
    const Owner usual{};
    mn::detail::each_option<Owner>(
        [&](const char* name, auto field, const char* help, const OptionRule& rule) {
          rows.push_back(
              {group, name, 0, {}, 0, rule.range.least, rule.range.most, choices(rule), help});
          describe(rows.back(), usual.*field, rule);
        });
  }

  template <class F>
  void describe(mn_option& row, const std::optional<F>& /*none*/, const OptionRule& rule) {
    describe(row, F{}, rule);
    row.optional = 1;
  }

  template <class F>
  void describe(mn_option& row, const F& usual, const OptionRule& rule) {
    const auto whole = [&](std::int64_t kind, auto preset, Index least, Index most) {
      row.kind = kind;
      row.preset.value = static_cast<double>(static_cast<Index>(preset));
      row.least = static_cast<double>(least);
      row.most = static_cast<double>(most);
    };
    if constexpr (std::same_as<F, mn::Count>) {
      whole(MN_OPTION_COUNT, usual, rule.least, rule.most);
    } else if constexpr (std::same_as<F, bool>) {
      whole(MN_OPTION_FLAG, usual, 0, 1);
    } else if constexpr (std::is_enum_v<F>) {
      whole(MN_OPTION_CHOICE, usual, 0, std::ssize(rule.choices) - 1);
    } else if constexpr (std::same_as<F, mn::Split>) {
      row.kind = MN_OPTION_SPLIT;
      row.preset = keep(mn::Numbers{+MN_SPLIT_NONE, 0});
      row.optional = 1;
    } else if constexpr (std::same_as<F, mn::Numbers>) {
      row.kind = rule.layers ? MN_OPTION_LAYERS : MN_OPTION_LIST;
      row.preset = keep(usual);
      row.optional = usual.empty();
    } else {
      row.kind = std::same_as<F, double> ? MN_OPTION_NUMBER : MN_OPTION_PER_MODEL;
      row.preset.value = mn::PerModel(usual)[0];
      row.optional = std::isinf(row.preset.value);
    }
  }

  /// "inputs and targets" becomes "inputs_and_targets", and "Hogwild" "hogwild".
  const char* choices(const OptionRule& rule) {
    std::string all;
    for (const std::string_view choice : rule.choices) {
      if (!all.empty()) all += ' ';
      for (const char c : choice) all += c == ' ' ? '_' : mn::detail::lower_case(c);
    }
    return keep(all);
  }

  const char* keep(const std::string& words) { return texts_.emplace_back(words).c_str(); }
  mn_numbers keep(const mn::Numbers& list) {
    static constexpr double nothing = 0;  // null would mean one number
    return {0, list.empty() ? &nothing : lists_.emplace_back(list).begin(), list.size()};
  }

  std::deque<std::string> texts_;
  std::deque<mn::Numbers> lists_;
};

}  // namespace
}  // namespace capi

const mn_option* mn_option_at(int64_t position) {
  static const auto* const table = new capi::Table;  // a language's finalizers may outlive a static
  return position < 0 || position >= std::ssize(table->rows) ? nullptr
                                                             : table->rows.data() + position;
}

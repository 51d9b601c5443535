// The functions of manynets._core that find each row's group, and its place among the groups' rows.
#include "parts.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <numeric>

namespace binding {
namespace {

using Bytes = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using RowList = std::vector<size_t>;

uint64_t hash_of(uint64_t value) {
  const uint64_t mixed = value * 0x9E3779B97F4A7C15;
  return (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15;
}

/// A text with its first and last bytes at hand. Those are all of most keys, which are then hashed
/// and compared without a call, and without a look at the table's memory.
class Text {
 public:
  explicit Text(std::string_view all) : all_(all) {
    if (all.size() >= 8) {
      read_ends<uint64_t>();
    } else if (all.size() >= 4) {
      read_ends<uint32_t>();
    } else {
      for (const char letter : all) head_ = head_ << 8 | static_cast<unsigned char>(letter);
    }
  }

  bool operator==(const Text& other) const {
    return head_ == other.head_ && tail_ == other.tail_ && all_.size() == other.all_.size() &&
           (is_short() || all_ == other.all_);
  }

  friend uint64_t hash_of(const Text& text) {
    return hash_of(text.is_short() ? hash_of(text.head_) ^ text.tail_
                                   : std::hash<std::string_view>{}(text.all_));
  }

 private:
  bool is_short() const { return all_.size() <= 16; }

  template <class Word>
  void read_ends() {
    Word head = 0, tail = 0;
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the size
    std::memcpy(&head, all_.data(), sizeof head);
    std::memcpy(&tail, all_.data() + all_.size() - sizeof tail, sizeof tail);
    head_ = head, tail_ = tail;
  }

  std::string_view all_;
  uint64_t head_ = 0, tail_ = 0;
};

/// Numbers values in the order of their first appearance.
template <class Value>
class Numbering {
 public:
  uint32_t number(const Value& value, size_t row) {
    uint32_t& slot = slot_of(value);
    return slot != empty ? slot : add(value, row, slot);
  }

  /// The same for a few rows. Each loop's misses of the cache overlap, as one row's could not.
  [[gnu::flatten]] void number(const auto& value_of, size_t first, std::span<uint32_t> codes) {
    for (size_t row = first; uint32_t& code : codes)
      code = static_cast<uint32_t>(home_of(value_of(row++)));
    for (uint32_t& code : codes) code = slots_[code];
    for (const uint32_t code : codes)
      __builtin_prefetch(values_.data() + (code == empty ? 0 : code));
    for (size_t row = first; uint32_t& code : codes) {
      const Value value = value_of(row);
      if (code == empty || values_[code] != value) code = number(value, row);
      ++row;
    }
  }

  const RowList& first_rows() const { return first_rows_; }

 private:
  static constexpr uint32_t empty = std::numeric_limits<uint32_t>::max();

  size_t home_of(const Value& value) const {
    return hash_of(value) >> (64 - std::countr_zero(slots_.size()));
  }

  uint32_t& slot_of(const Value& value) {
    size_t at = home_of(value);
    while (slots_[at] != empty && values_[slots_[at]] != value) at = (at + 1) & (slots_.size() - 1);
    return slots_[at];
  }

  [[gnu::noinline]] uint32_t add(const Value& value, size_t row, uint32_t& slot) {
    const uint32_t added = slot = static_cast<uint32_t>(values_.size());
    values_.push_back(value);
    first_rows_.push_back(row);
    if (8 * values_.size() >
        slots_.size()) {  // few collisions, since each is a mispredicted branch
      slots_.assign(2 * slots_.size(), empty);
      for (uint32_t number = 0; const Value& known : values_) slot_of(known) = number++;
    }
    return added;
  }

  std::vector<uint32_t> slots_ = std::vector<uint32_t>(64, empty);
  std::vector<Value> values_;
  RowList first_rows_;
};

/// Gives each row the number of its `value(row)`, and returns each number's first row.
template <class ValueOf>
RowList number_rows(const ValueOf& value, const Places& codes, int64_t threads) {
  using Own = Numbering<decltype(value(0))>;
  const Parts parts(codes.size(), threads);
  uint32_t* code = codes.data();
  std::vector<RowList> found(parts.count());
  parts.each([&](size_t part, size_t first, size_t end) {
    Own own;
    for (size_t row = first; row < end; row += 64)
      own.number(value, row, std::span(code + row, std::min<size_t>(64, end - row)));
    found[part] = own.first_rows();
  });
  Own all;
  for (RowList& rows : found) {
    for (size_t& row : rows) row = all.number(value(row), row);
  }
  parts.each([&](size_t part, size_t first, size_t end) {
    for (size_t row = first; row < end; ++row)
      code[row] = static_cast<uint32_t>(found[part][code[row]]);
  });
  return all.first_rows();
}

RowList number_values(const Integers& values, const Places& codes, int64_t threads) {
  const auto value = [all = values.data()](size_t row) { return static_cast<uint64_t>(all[row]); };
  return number_rows(value, codes, threads);
}

/// Texts as Arrow keeps them: row i has the bytes from `offsets[i]` up to the next offset.
RowList number_texts(const Integers& offsets, const Bytes& bytes, const Places& codes,
                     int64_t threads) {
  const auto text = [at = offsets.data(),
                     all = reinterpret_cast<const char*>(bytes.data())](size_t row) {
    return Text(std::string_view(all + at[row], all + at[row + 1]));
  };
  return number_rows(text, codes, threads);
}

/// Times that lie a whole number of steps apart, as days do.
struct Grid {
  int64_t low, high;
  uint64_t step = 0;

  static uint64_t distance(int64_t a, int64_t b) {
    return static_cast<uint64_t>(std::max(a, b)) - static_cast<uint64_t>(std::min(a, b));
  }

  void add_step(uint64_t other) {
    if (step == 0 || other % step != 0) step = std::gcd(step, other);
  }

  void add(int64_t time) {
    add_step(distance(time, low));
    low = std::min(low, time);
    high = std::max(high, time);
  }

  uint64_t slot(int64_t time) const { return distance(time, low) / std::max<uint64_t>(step, 1); }
};

Grid grid_of(const int64_t* time, const Parts& parts) {
  Grid all{time[0], time[0]};
  std::vector<Grid> found(parts.count(), all);
  parts.each([&](size_t part, size_t first, size_t end) {
    Grid own = all;
    for (size_t row = first; row < end; ++row) own.add(time[row]);
    found[part] = own;
  });
  for (const Grid& own : found) all.add(own.low), all.add(own.high), all.add_step(own.step);
  return all;
}

// The next two replace each row's group by its place, or else return two rows that tie.

/// With a bit for each group and time, a row's place is the number of bits that are set before its
/// own. Those fit in the cache, and nothing is sorted.
RowList place_on_grid(std::span<uint32_t> rows, size_t groups, const int64_t* time,
                      const Grid& grid, const Parts& parts) {
  const uint64_t slots = grid.slot(grid.high) + 1;
  parts.each([&](size_t, size_t first, size_t end) {
    for (size_t row = first; row < end; ++row)
      rows[row] = static_cast<uint32_t>(rows[row] * slots + grid.slot(time[row]));
  });
  std::vector<uint64_t> words(groups * slots / 64 + 1);
  const auto bit = [](uint32_t cell) { return uint64_t{1} << (cell % 64); };
  for (size_t row = 0; row < rows.size(); ++row) {
    const uint32_t cell = rows[row];
    if (words[cell / 64] & bit(cell))
      return {static_cast<size_t>(std::ranges::find(rows, cell) - rows.begin()), row};
    words[cell / 64] |= bit(cell);
  }
  const auto ones = [](uint64_t word) { return static_cast<uint32_t>(std::popcount(word)); };
  std::vector<uint32_t> before(words.size());
  for (size_t i = 1; i < words.size(); ++i) before[i] = before[i - 1] + ones(words[i - 1]);
  parts.each([&](size_t, size_t first, size_t end) {
    for (uint32_t& cell : rows.subspan(first, end - first))
      cell = before[cell / 64] + ones(words[cell / 64] & (bit(cell) - 1));
  });
  return {};
}

RowList place_by_sorting(std::span<uint32_t> rows, const RowList& starts, const int64_t* time,
                         const Parts& parts) {
  std::vector<std::pair<int64_t, size_t>> placed(rows.size());
  RowList ends = starts;
  for (size_t row = 0; row < rows.size(); ++row) placed[ends[rows[row]]++] = {time[row], row};
  std::vector<RowList> ties(parts.count());
  parts.each([&](size_t part, size_t first, size_t end) {  // the groups that start in the part
    auto group = static_cast<size_t>(std::ranges::lower_bound(starts, first) - starts.begin());
    for (; group < starts.size() && starts[group] < end; ++group) {
      std::sort(placed.data() + starts[group], placed.data() + ends[group]);
      for (size_t at = starts[group]; at < ends[group]; ++at) {
        rows[placed[at].second] = static_cast<uint32_t>(at);
        if (at > starts[group] && placed[at - 1].first == placed[at].first)
          ties[part] = {placed[at - 1].second, placed[at].second};
      }
    }
  });
  return std::ranges::max(ties);
}

/// Row i is in the group `ranks[codes[i]]`. This replaces each code by the row's place when the
/// groups follow each other, each in the `order` of its rows, and counts each group's rows. It
/// returns two rows of one group and order, if there are any.
RowList place_rows(const Places& codes, const Integers& ranks, const std::optional<Integers>& order,
                   const Results& counts, int64_t threads) {
  const std::span rows = span_of(codes);
  const int64_t *rank = ranks.data(), *time = order ? order->data() : nullptr;
  const size_t groups = counts.size();
  int64_t* count = counts.data();
  std::fill_n(count, groups, 0);
  for (uint32_t& code : rows) ++count[code = static_cast<uint32_t>(rank[code])];
  RowList starts(groups);
  std::exclusive_scan(count, count + groups, starts.begin(), int64_t{0});

  std::vector<int64_t> last(groups, std::numeric_limits<int64_t>::min());
  bool sorted = true;
  for (size_t row = 0; time && sorted && row < rows.size(); ++row)
    sorted = std::exchange(last[rows[row]], time[row]) < time[row];
  if (sorted) {
    for (uint32_t& group : rows) group = static_cast<uint32_t>(starts[group]++);
    return {};
  }
  const Parts parts(rows.size(), threads);
  const Grid grid = grid_of(time, parts);
  const uint64_t bits = std::min<uint64_t>(64 * rows.size(), std::numeric_limits<uint32_t>::max());
  return grid.slot(grid.high) < bits / groups ? place_on_grid(rows, groups, time, grid, parts)
                                              : place_by_sorting(rows, starts, time, parts);
}

}  // namespace

void add_groups(nb::module_& module) {
  const auto any = nb::arg();
  const auto exact = nb::arg().noconvert();
  module.def("number_values", number_values, any, exact, any);
  module.def("number_texts", number_texts, any, any, exact, any);
  module.def("place_rows", place_rows, exact, any, nb::arg().none(), exact, any);
}

}  // namespace binding

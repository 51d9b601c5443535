// Plots as SVG, for a page or a file of their own.
//
//   apps::Plot plot({.title = "Loss", .x_label = "step", .log_y = true});
//   plot.line(steps, losses, {.label = "Adam"}).points({1, 2}, {0.5, 0.1}, {.color = 0});
//   std::string svg = plot.svg();
//
// A value that is not finite, or not positive on a log axis, leaves a gap.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "support/axis.hpp"
#include "support/text.hpp"

namespace apps {

/// A copy of any range of numbers: a braced list, a std::vector, an Eigen vector.
struct Numbers {
  Numbers(std::initializer_list<double> list) : values(list) {}
  template <class Range>
    requires requires(const Range& range) { static_cast<double>(*std::begin(range)); }
  Numbers(const Range& range) {
    for (const auto value : range) values.push_back(static_cast<double>(value));
  }
  std::vector<double> values;
};

struct PlotOptions {
  std::string title{};
  std::string x_label{};
  std::string y_label{};
  bool log_x = false;
  bool log_y = false;
  double width = 520;
  double height = 340;
  std::vector<Tick> x_ticks{};  ///< in place of round numbers
};

struct Style {
  std::string label{};  ///< its entry in the legend; none if empty
  int color = -1;       ///< 0 to 7 in the palette, `gray` or `black`; by default the next unused
  bool dashed = false;
  double width = 1.8;  ///< of a line; a point's radius is 1.5 times this
  double opacity = 1;
};

inline constexpr int gray = 8;
inline constexpr int black = 9;

class Plot {
 public:
  explicit Plot(PlotOptions options = {}) : options_(std::move(options)) {}

  Plot& line(Numbers x, Numbers y, Style style = {}) {
    return add({Kind::Line, std::move(x.values), std::move(y.values), {}, std::move(style)});
  }

  Plot& points(Numbers x, Numbers y, Style style = {}) {
    return add({Kind::Points, std::move(x.values), std::move(y.values), {}, std::move(style)});
  }

  /// Shades the area between `low` and `high`.
  Plot& band(Numbers x, Numbers low, Numbers high, Style style = {}) {
    return add({Kind::Band, std::move(x.values), std::move(low.values), std::move(high.values),
                std::move(style)});
  }

  /// A line across the whole plot at height `y`.
  Plot& horizontal(double y, Style style = {.color = gray, .dashed = true, .width = 1}) {
    return add({Kind::Horizontal, {std::nan("")}, {y}, {}, std::move(style)});
  }

  Plot& vertical(double x, Style style = {.color = gray, .dashed = true, .width = 1}) {
    return add({Kind::Vertical, {x}, {std::nan("")}, {}, std::move(style)});
  }

  /// Counts `sample` in `bins` bins that look equally wide on the x axis.
  Plot& histogram(const Numbers& sample, std::size_t bins = 30, Style style = {}) {
    if (bins == 0 || options_.log_y) {
      throw std::invalid_argument("a histogram needs at least one bin and a linear y axis");
    }
    detail::Axis axis(options_.log_x);
    for (const double value : sample.values) axis.include(value);
    axis.close(0);
    const auto count = static_cast<double>(bins);
    std::vector<double> edges(bins + 1);
    std::vector<double> counts(bins + 1);  // the last stays 0, which puts 0 on the y axis
    for (std::size_t i = 0; i <= bins; ++i) edges[i] = axis.at(static_cast<double>(i) / count);
    for (const double value : sample.values) {
      if (!axis.shows(value)) continue;
      ++counts[static_cast<std::size_t>(std::clamp(axis.place(value) * count, 0.0, count - 1))];
    }
    return add({Kind::Bars, std::move(edges), std::move(counts), {}, std::move(style)});
  }

  std::string svg() const {
    Frame frame{detail::Axis(options_.log_x), detail::Axis(options_.log_y)};
    for (const Mark& mark : marks_) {
      for (const double x : mark.x) frame.x.include(x);
      for (const double y : mark.y) frame.y.include(y);
      for (const double y : mark.high) frame.y.include(y);
    }
    const bool dots = std::ranges::count(marks_, Kind::Points, &Mark::kind) > 0;
    frame.x.close(dots ? 0.025 : 0);
    frame.y.close(0.05);

    std::size_t widest = 0;
    for (const auto& tick : frame.y.ticks()) widest = std::max(widest, tick.label.size());
    frame.left = (options_.y_label.empty() ? 16 : 36) + glyph * static_cast<double>(widest);
    frame.right = options_.width - 20;
    frame.top = options_.title.empty() ? 12 : 34;
    frame.bottom = options_.height - (options_.x_label.empty() ? 26 : 44);

    std::string out = "<svg xmlns='http://www.w3.org/2000/svg' role='img' viewBox='0 0 " +
                      px(options_.width) + ' ' + px(options_.height) + "'" +
                      set("width", options_.width) + set("height", options_.height) +
                      " font-family='system-ui,Helvetica,Arial,sans-serif' font-size='12'"
                      " fill='#444c56' stroke-linejoin='round'>\n<title>" +
                      escape(options_.title) +
                      "</title>\n<rect width='100%' height='100%' rx='6' fill='#fff'/>\n";
    out += text(12, 22, options_.title, " font-size='14' font-weight='600' fill='#1f2328'");
    out += legend(frame);
    out += axes(frame);
    for (const Mark& mark : marks_) out += path(outline(mark, frame), mark);
    return out + "</svg>\n";
  }

 private:
  enum class Kind { Line, Points, Band, Bars, Horizontal, Vertical };

  struct Mark {
    Kind kind;
    std::vector<double> x, y, high;
    Style style;
  };

  struct Frame {
    detail::Axis x, y;
    double left = 0, right = 0, top = 0, bottom = 0;
    double across(double value) const { return left + x.place(value) * (right - left); }
    double down(double value) const { return bottom - y.place(value) * (bottom - top); }
    std::string at(double x_value, double y_value) const {
      return pair(across(x_value), down(y_value));
    }
  };

  static constexpr double glyph = 6.8;  // a character's usual width
  static constexpr std::array palette{"#0969da", "#e16f24", "#1a7f37", "#cf222e", "#8250df",
                                      "#1b9aaa", "#bf3989", "#9a6700", "#8c959f", "#1f2328"};

  Plot& add(Mark mark) {
    if (mark.y.size() != mark.x.size() ||
        (mark.kind == Kind::Band && mark.high.size() != mark.x.size())) {
      throw std::invalid_argument("plot \"" + options_.title + "\": x and y differ in length");
    }
    if (mark.style.color < 0) mark.style.color = next_color_++ % gray;
    marks_.push_back(std::move(mark));
    return *this;
  }

  static std::string px(double value) { return number(std::round(value * 10) / 10, 6); }
  static std::string pair(double x, double y) { return px(x) + ',' + px(y); }
  static std::string set(const std::string& name, double value) {
    return ' ' + name + "='" + number(value, 5) + "'";
  }

  static std::string text(double x, double y, const std::string& words, const char* extra = "") {
    if (words.empty()) return {};
    return "<text" + set("x", x) + set("y", y) + extra + '>' + escape(words) + "</text>\n";
  }

  static std::string path(const std::string& outline, const Mark& mark) {
    const Style& style = mark.style;
    const std::string color = palette[static_cast<std::size_t>(style.color) % palette.size()];
    const std::string start = "<path d='" + outline + "'";
    if (mark.kind == Kind::Band || mark.kind == Kind::Bars) {
      const double opacity = style.opacity * (mark.kind == Kind::Band ? 0.2 : 0.75);
      return start + " fill='" + color + "'" + set("opacity", opacity) + "/>\n";
    }
    // A point is a stroke of no length with round ends.
    return start + " fill='none' stroke='" + color + "'" +
           set("stroke-width", style.width * (mark.kind == Kind::Points ? 3 : 1)) +
           (style.dashed && mark.kind != Kind::Points ? " stroke-dasharray='5 4'"
                                                      : " stroke-linecap='round'") +
           set("stroke-opacity", style.opacity) + "/>\n";
  }

  static std::string outline(const Mark& mark, const Frame& frame) {
    const auto& [kind, x, y, high, style] = mark;
    if (kind == Kind::Horizontal && frame.y.shows(y[0])) {
      return 'M' + pair(frame.left, frame.down(y[0])) + 'H' + px(frame.right);
    }
    if (kind == Kind::Vertical && frame.x.shows(x[0])) {
      return 'M' + pair(frame.across(x[0]), frame.top) + 'V' + px(frame.bottom);
    }
    std::string out;
    for (std::size_t begin = 0, end = 0; begin < x.size(); begin = ++end) {
      while (end < x.size() && frame.x.shows(x[end]) && frame.y.shows(y[end]) &&
             (high.empty() || frame.y.shows(high[end]))) {
        ++end;
      }
      for (std::size_t i = begin; i < end; ++i) {
        const bool starts = i == begin || kind == Kind::Points || kind == Kind::Bars;
        if (kind == Kind::Bars && y[i] == 0) continue;
        out += (starts ? 'M' : 'L') + frame.at(x[i], y[i]);
        if (kind == Kind::Bars) {
          const double width = 0.94 * (frame.across(x[i + 1]) - frame.across(x[i]));
          out += 'h' + px(width) + 'V' + px(frame.down(0)) + 'h' + px(-width) + 'z';
        } else if (kind == Kind::Points || end == begin + 1) {
          out += kind == Kind::Band ? "m-3,0h6" : "h0";  // a lone sample still shows
        }
      }
      if (kind != Kind::Band || begin == end) continue;
      if (end == begin + 1) out += 'V' + px(frame.down(high[begin])) + "h-6";
      for (std::size_t i = end; end > begin + 1 && i-- > begin;) {
        out += 'L' + frame.at(x[i], high[i]);
      }
      out += 'z';
    }
    return out;
  }

  /// Rows of entries under the title, where they hide no data. Moves the frame's top below them.
  std::string legend(Frame& frame) const {
    std::string out;
    double x = 12;
    for (const Mark& mark : marks_) {
      if (mark.style.label.empty()) continue;
      const double width = 40 + glyph * static_cast<double>(characters(mark.style.label));
      if (x > 12 && x + width > options_.width) {
        x = 12;
        frame.top += 17;
      }
      const double y = frame.top + 6;
      const bool area = mark.kind == Kind::Band || mark.kind == Kind::Bars;
      out += path(area                        ? 'M' + pair(x, y - 5) + "h18v10h-18z"
                  : mark.kind == Kind::Points ? 'M' + pair(x + 12, y) + "h0"
                                              : 'M' + pair(x, y) + "h18",
                  mark);
      out += text(x + 23, y + 4, mark.style.label);
      x += width;
    }
    if (!out.empty()) frame.top += 22;
    return out;
  }

  std::string axes(const Frame& frame) const {
    std::string grid;
    std::string out;
    for (const auto& tick : options_.x_ticks.empty() ? frame.x.ticks() : options_.x_ticks) {
      const double x = frame.across(tick.value);
      grid += 'M' + pair(x, frame.top) + 'V' + px(frame.bottom);
      out += text(x, frame.bottom + 17, tick.label, " text-anchor='middle'");
    }
    for (const auto& tick : frame.y.ticks()) {
      const double y = frame.down(tick.value);
      grid += 'M' + pair(frame.left, y) + 'H' + px(frame.right);
      out += text(frame.left - 7, y + 4, tick.label, " text-anchor='end'");
    }
    out += text((frame.left + frame.right) / 2, options_.height - 9, options_.x_label,
                " text-anchor='middle'");
    out += text(-(frame.top + frame.bottom) / 2, 19, options_.y_label,
                " text-anchor='middle' transform='rotate(-90)'");
    return out + "<path d='" + grid + "' stroke='#e8ebef'/>\n<path d='M" +
           pair(frame.left, frame.top) + 'V' + px(frame.bottom) + 'H' + px(frame.right) +
           "' fill='none' stroke='#8c959f'/>\n";
  }

  PlotOptions options_;
  std::vector<Mark> marks_;
  int next_color_ = 0;
};

}  // namespace apps

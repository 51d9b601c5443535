// The plots, pages, tables and files that the examples share.
#include <sys/resource.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <limits>
#include <sstream>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/interrupt.hpp"
#include "support/output.hpp"
#include "support/page.hpp"

namespace {

using namespace apps;
namespace fs = std::filesystem;

std::size_t count(const std::string& text, const std::string& part) {
  std::size_t found = 0;
  for (auto at = text.find(part); at != text.npos; at = text.find(part, at + 1)) ++found;
  return found;
}

/// The outline of the last thing drawn.
std::string last_path(const Plot& plot) {
  const std::string svg = plot.svg();
  const std::size_t begin = svg.rfind("<path d='") + 9;
  return svg.substr(begin, svg.find('\'', begin) - begin);
}

/// The numbers in an outline, in order.
std::vector<double> coordinates(std::string path) {
  for (char& c : path) c = c == ',' || c > '9' ? ' ' : c;
  std::istringstream in(path);
  return {std::istream_iterator<double>(in), {}};
}

struct Folder {
  fs::path path = fs::temp_directory_path() / ("manynets-common-" + std::to_string(::getpid()));
  ~Folder() { fs::remove_all(path); }
  auto entries() const { return std::distance(fs::directory_iterator(path), {}); }
  std::string read(const char* name) const {
    std::ostringstream out;
    out << std::ifstream(path / name).rdbuf();
    return out.str();
  }
};

}  // namespace

TEST_CASE("numbers are written as asked") {
  CHECK(number(1234.5678) == "1.23e+03");
  CHECK(fixed(2.0 / 3, 2) == "0.67");
  CHECK(scientific(0.000123) == "1.2e-04");
  CHECK(fixed(-std::numeric_limits<double>::max(), 2).size() == 313);
  for (const double value : {0.1, 1.0 / 3, -2.5e-300}) CHECK(std::stod(exact(value)) == value);
}

TEST_CASE("controls and broken UTF-8 are replaced, and good text is kept") {
  const std::string bad = "\xEF\xBF\xBD";
  CHECK(printable("é 日本 😀") == "é 日本 😀");
  CHECK(printable("a\tb\nc") == "a b c");
  CHECK(printable("\x1b[0m") == bad + "[0m");
  CHECK(printable("caf\xE9") == "caf" + bad);
  CHECK(printable("\xC0\xBC") == bad + bad);            // an overlong <
  CHECK(printable("\xED\xA0\x80") == bad + bad + bad);  // a surrogate
}

TEST_CASE("every string on a page stays text") {
  const std::string text = "<u a=\"1\" b='2'>&";
  Plot plot({.title = text, .x_label = text, .y_label = text});
  plot.line({0, 1}, {0, 1}, {.label = text});
  Page page(text);
  page.heading(text).paragraph(text).table(Table({text}).row({text})).plot(plot, text);
  const std::string html = page.html();
  CHECK(count(html, "<u ") == 0);
  CHECK(count(html, "&#60;u a=&#34;1&#34; b=&#39;2&#39;&#62;&#38;") == 12);
}

TEST_CASE("neighbouring plots share a grid") {
  const Plot plot;
  const std::string html = Page("").plot(plot).plot(plot).heading("next").plot(plot).html();
  CHECK(count(html, "<div class='grid'>") == 2);
  CHECK(count(html, "</div>") == 2);
}

TEST_CASE("points land in proportion on linear and log axes") {
  const auto at = coordinates(last_path(Plot({.log_y = true}).line({0, 1, 4}, {1, 10, 100})));
  REQUIRE(at.size() == 6);
  CHECK_THAT((at[2] - at[0]) / (at[4] - at[0]), WithinAbs(0.25, 1e-3));
  CHECK_THAT((at[3] - at[1]) / (at[5] - at[1]), WithinAbs(0.5, 1e-3));
  CHECK(at[5] < at[1]);  // up the page
}

TEST_CASE("a value that cannot be drawn leaves a gap") {
  const Numbers x{1, 2, 3, 4, 5};
  CHECK(count(last_path(Plot().line(x, {1, 2, std::nan(""), 4, 5})), "M") == 2);
  CHECK(count(last_path(Plot({.log_y = true}).line(x, {1, 2, 0, 4, 5})), "M") == 2);
  CHECK(count(last_path(Plot().band(x, x, {2, 3, HUGE_VAL, 5, 6})), "z") == 2);
}

TEST_CASE("any data give a finite, small picture") {
  const bool log = GENERATE(false, true);
  const double a = GENERATE(0.0, 1.0, -3.0, 1e-310, 1e-299, 9e299, -9e299, HUGE_VAL, std::nan(""));
  for (const double b : {a, a * (1 + 1e-15), a * (1 + 1e-11), 1.0, -a}) {
    Plot plot({.log_x = log});
    plot.points({a, b}, {a, b}).histogram({a, b}).vertical(a).line({}, {});
    const std::string svg = plot.svg();
    CHECK(count(svg, "nan") + count(svg, "inf") == 0);
    CHECK(svg.size() < 5000);
  }
}

TEST_CASE("a histogram's bars are as tall as their counts") {
  const auto at = coordinates(last_path(Plot().histogram({0, 0.1, 0.2, 3, std::nan("")}, 3)));
  REQUIRE(at.size() == 10);  // x, top, width, bottom, -width for two bars; the middle bin is empty
  CHECK_THAT((at[3] - at[1]) / (at[8] - at[6]), WithinAbs(3, 0.01));
}

TEST_CASE("lengths that differ are refused") {
  CHECK_THROWS_WITH(Plot().line({1, 2}, {1}), says("differ in length"));
  CHECK_THROWS_WITH(Plot().band({1}, {1}, {}), says("differ in length"));
  CHECK_THROWS_WITH(Table({"a"}).row({"1", "2"}), says("2 cells"));
}

TEST_CASE("a table aligns characters, with numbers on the right") {
  CHECK(Table({"name", "x"}).row({"été", "1.5"}).row({"b", "100.25"}).text() ==
        "name       x\n"
        "----  ------\n"
        "été      1.5\n"
        "b     100.25\n");
}

TEST_CASE("files are replaced together or not at all") {
  const Folder folder;
  write_file(folder.path / "a", "old");
  {
    Output output(folder.path);
    output.write("a", "new");
    SECTION("never committed") {}
    SECTION("a folder is in the way") {
      fs::create_directory(folder.path / "b");
      output.write("b", "new");
      CHECK_THROWS_WITH(output.commit(), says("Is a directory"));
      fs::remove(folder.path / "b");
    }
    SECTION("a staged file was never made") {
      output.stage("b");
      CHECK_THROWS_WITH(output.commit(), says("cannot write"));
    }
    SECTION("there is no room") {
      rlimit before{};
      REQUIRE(::getrlimit(RLIMIT_FSIZE, &before) == 0);
      const rlimit small{1000, before.rlim_max};
      const auto handler = std::signal(SIGXFSZ, SIG_IGN);
      REQUIRE(::setrlimit(RLIMIT_FSIZE, &small) == 0);
      output.write("b", std::string(100'000, 'x'));
      ::setrlimit(RLIMIT_FSIZE, &before);
      std::signal(SIGXFSZ, handler);
      CHECK_THROWS_WITH(output.commit(), says("cannot write"));
    }
  }
  CHECK(folder.read("a") == "old");
  CHECK(folder.entries() == 1);
  {
    Output output(folder.path);
    output.open("a") << "new";
    std::ofstream(output.stage("b")) << "staged";
    output.commit();
  }
  CHECK(folder.read("a") + folder.read("b") == "newstaged");
  CHECK(folder.entries() == 2);
  CHECK_THROWS_WITH(Output(folder.path / "a"), says("cannot write"));
}

TEST_CASE("Ctrl-C sets the flag, and the earlier handler comes back") {
  const auto before = std::signal(SIGINT, SIG_IGN);
  {
    const Interrupt interrupt;
    CHECK_FALSE(interrupt.requested());
    std::raise(SIGINT);
    CHECK(interrupt.flag()->load());
  }
  const bool restored = std::signal(SIGINT, before) == SIG_IGN;
  CHECK(restored);
}

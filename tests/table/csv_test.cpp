#include <unistd.h>

#include <array>
#include <cmath>
#include <random>
#include <sstream>

#include "support/catch.hpp"
#include "table/table.hpp"
#include "table/tables.hpp"
#include "table/writer.hpp"

namespace {

using namespace std::string_literals;
using namespace testing;

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string out;
  for (const char16_t unit : text) {
    out += static_cast<char>(big_endian ? unit >> 8 : unit & 0xFF);
    out += static_cast<char>(big_endian ? unit & 0xFF : unit >> 8);
  }
  return out;
}

float number(const std::string& cell, csv::DecimalMark mark = csv::DecimalMark::Detect) {
  return read("id;t;y\na;1;" + cell + "\n", {.decimal = mark}).series[0].values[0];
}

}  // namespace

TEST_CASE("files as people save them give the clean file's table") {
  const std::string clean = "id,t,y\n007,1,1234.5\n007,2,\nCafé €,1,-2\n";
  const std::u16string wide = u"id\tt\ty\r\n007\t1\t1234.5\r\n007\t2\t\r\nCafé €\t1\t-2\r\n";
  const std::string saved = GENERATE_COPY(values<std::string>({
      clean,
      replaced(clean, "\n", "\r\n"),
      replaced(clean, "\n", "\r"),
      clean.substr(0, clean.size() - 1),
      "\xEF\xBB\xBF" + clean,
      "\xFF\xFE" + utf16(wide, false),
      "\xFE\xFF" + utf16(wide, true),
      replaced(replaced(clean, "y\n", "y,Ma\xDF\n"), "1234.5", "1234.5,\xE9"),
      replaced(replaced(clean, ",", ";"), "1234.5", "1.234,5"),
      replaced(clean, ",", "|"),
      replaced(clean, ",", " , "),
      replaced(clean, "\n", ",\n"),
      replaced(clean, "1234.5", "\"1,234.5\""),
      replaced(clean, "007,2", "\"007\",\"2\""),
      replaced(clean, "007,2", "=\"007\",2.0"),
      replaced(clean, "007,2", "007\0\0,2"s),
      replaced(clean, "id,t,y", " ID,T\xC2\xA0,\"Y\""),
      replaced(clean, "2,\n", "2,NA\n\n  \n,,\n"),
      replaced(clean, "2,\n", "2,#N/A\nid,t,y\n"),
      "Sales, by week\n\"Exported; today\"\n\n" + clean,
      "sep=;\n" + replaced(clean, ",", ";"),
      "y,note,t,id\n-2,\"a,\n\"\"b\",1,Café €\nnan,,2,007\n1.2345e3,5\" disk,1,007\n",
  }));
  CAPTURE(saved);
  CHECK(dump(read(saved)) == "007: 1 2 1234.5 nan\nCafé €: 1 -2\n");
}

TEST_CASE("records and characters may straddle the blocks in which a file is read") {
  std::u16string text = u"\uFEFFid,t,y\r\n";
  constexpr int rows = 20'000;
  for (int t = rows; t > 0; --t) {
    const std::string cells = std::to_string(t) + ',' + std::to_string(2 * t);
    text += u"\"\U0001F34A\r\n\"\"\"," + std::u16string(cells.begin(), cells.end()) + u"\r\n";
  }
  const auto table = read(utf16(text, false), {.limits = {.line_bytes = 40}});
  REQUIRE(table.series.size() == 1);
  CHECK(table.series[0].key[0] == "\U0001F34A\n\"");
  std::vector<float> expected;
  for (int t = 1; t <= rows; ++t) expected.push_back(static_cast<float>(2 * t));
  CHECK(table.series[0].values == expected);
  CHECK_THROWS_WITH(read(utf16(text + u"a,1,x", false)), says("line 40002,"));
}

TEST_CASE("keys stay text and apart") {
  const auto table = read("a,b,t,y\nH10,x,1,1\nH2,x,1,2\n7,,1,3\n007,,1,4\nNA,x,1,5\nH,2x,1,6\n",
                          {}, {{"a", "b"}, "t", "y"});
  CHECK(dump(table) ==
        "7 / : 1 3\n007 / : 1 4\nH / 2x: 1 6\nH2 / x: 1 2\nH10 / x: 1 1\nNA / x: 1 5\n");
  CHECK(dump(read("t,y\n2,5\n1,4\n", {}, {{}, "t", "y"})) == ": 1 2 4 5\n");
  CHECK(read("Größe,t,y\na,1,1\n", {}, {{"GRÖßE"}, "t", "y"}).columns.keys[0] == "Größe");
  CHECK(dump(read("id,t,Y,y\na,1,1,2\n")) == "a: 1 2\n");
}

TEST_CASE("numbers in their many spellings") {
  for (const char* cell : {"-1234.5", "-1,234.5", "-1.234,5", "-1 234,5", "-1\u202F234,5",
                           "-1\u00A0234,5", "-1'234.5", "\u22121234,5", "(1,234.50)", "1234.5-",
                           "-$1,234.5", "-1.234,5 €", "-1,2345E3", "-１２３４.５"}) {
    CAPTURE(cell);
    CHECK(number(cell) == -1234.5F);
  }
  CHECK(number("+12,34,567") == 1234567.0F);
  CHECK(number("0,125") == 0.125F);
  CHECK(number("12,5 %") == 0.125F);
  for (const char* cell : {"$-", "\" $ -   \"", "- €", "CHF -"}) CHECK(number(cell) == 0);
  for (const char* cell : {"about 5", "5 kg", "5%%", "1,23,4", "1.2.3", "1 2", "inf", "1e39", "--5",
                           "+-5", "-", "0x10", "1$2", "#DIV/0!", "1,234.5.6", "(-5)"}) {
    CAPTURE(cell);
    CHECK_THROWS_WITH(read("id;t;y\na;1;"s + cell + "\na;2;1\n"),
                      says("line 2, column \"y\"") && says("--text-as-missing"));
  }
  const auto table = read("id,t,y\na,1,closed\na,2,1\n", {.text_as_missing = true});
  CHECK(std::isnan(table.series[0].values[0]));
  CHECK(table.text_cells == 1);
}

TEST_CASE("numbers of any length are read as strtod reads them") {
  std::mt19937_64 random(1);
  std::string file = "id,t,y\n";
  std::vector<float> expected;
  for (int t = 0; t < 5'000; ++t) {
    std::string cell = std::to_string(random() >> random() % 64);
    cell.insert(random() % (cell.size() + 1), t % 5 == 0 ? "" : ".")
        .insert(0, t % 2 == 0 ? "" : "-");
    file += "a," + std::to_string(t) + ',' + cell + '\n';
    expected.push_back(static_cast<float>(std::strtod(cell.c_str(), nullptr)));
  }
  CHECK(read(file).series[0].values == expected);
}

TEST_CASE("the decimal mark is settled by any cell, or by a flag, and never guessed") {
  CHECK(dump(read("id;t;y\na;1;1.234\nb;1;2,500\na;2;1,5\n")) == "a: 1 2 1234 1.5\nb: 1 2.5\n");
  CHECK(dump(read("id;t;y\na;1;1.234\nb;1;2,500\na;2;1.5\n")) == "a: 1 2 1.234 1.5\nb: 1 2500\n");
  CHECK(dump(read("id,t,y\na,1,\"1,234\"\n")) == "a: 1 1234\n");
  CHECK_THROWS_WITH(number("1.234"), says("line 2, column \"y\": \"1.234\"") && says("--decimal"));
  CHECK(number("1.234", csv::DecimalMark::Comma) == 1234.0F);
  CHECK(number("1.234", csv::DecimalMark::Point) == 1.234F);
  CHECK_THROWS_WITH(number("1.5", csv::DecimalMark::Comma), says("unlike what --decimal says"));
  CHECK_THROWS_WITH(read("id;t;y\na;1;1,5\na;2;2.5\n"), says("line 3") && says("on line 2"));
}

TEST_CASE("a repeated key and time is refused, or merged on request") {
  const std::string file = "id,t,y,x\na,1,1,10\na,2,5,0\na,1,3,20\na,1,,\n";
  const auto merged = [&](csv::Duplicates rule) {
    return dump(read(file, {.duplicates = rule}, {{"id"}, "t", "y", {"x"}}));
  };
  CHECK_THROWS_WITH(merged(csv::Duplicates::Refuse),
                    says("line 4, column \"t\"") && says("line 2") && says("--duplicates"));
  CHECK(merged(csv::Duplicates::Sum) == "a: 1 2 nan 15 5 0\n");
  std::string many = "id,t,y\na,1,\n";
  for (int i = 0; i < 9; ++i) many += "a,1,3\n";
  CHECK(dump(read(many, {.duplicates = csv::Duplicates::Sum})) == "a: 1 30\n");
  CHECK(merged(csv::Duplicates::Mean) == "a: 1 2 2 15 5 0\n");
  CHECK(merged(csv::Duplicates::First) == "a: 1 2 1 10 5 0\n");
  CHECK(merged(csv::Duplicates::Last) == "a: 1 2 3 20 5 0\n");
}

TEST_CASE("a faulty file is refused with its line and cause") {
  const auto [file, message] = GENERATE(table<std::string, std::string>({
      {"", "empty"},
      {"id,t,y\n", "no rows"},
      {"Title\nid;t;sales\n",
       R"(line 2 has no column "y". Give --target one of "id", "t", "sales")"},
      {"id,t,y,y\n", "more than one column \"y\""},
      {"id,t,y\na,1\n", "line 2 has 2 cells"},
      {"id,t,y\na,1,1,234\n", "line 2 has 4 cells"},
      {"id,t,y\na,1,1\n\"a,2,1\n", "line 3 opens a quote"},
      {"id,t,y\n\"a\"b,1,1\n", "line 2 has text after the closing quote"},
      {"id,t,y\na,1,1\n,2,1\n", R"(line 3, column "id": "" is empty)"},
      {"id,t,y\na,1,\x1B[2J\n", "\"?[2J\""},
      {"id,t,y\na,2024.5,1\n", "is not a whole number"},
      {"PK\3\4", "a workbook or a zip archive. Turn it into a plain CSV file"},
      {"\x1F\x8B", "compressed"},
      {"PAR1\x15\4", "Parquet"},
  }));
  CHECK_THROWS_WITH(read(file), says(message));
}

TEST_CASE("faulty requests are refused") {
  CHECK_THROWS_WITH(read("t,y\n1,1\n", {}, {{}, "t", "y", {"Y"}}), says("named twice"));
  CHECK_THROWS_WITH(read("t,y,\n1,1,\n", {}, {{""}, "t", "y"}), says("--id needs"));
  CHECK_THROWS_WITH(csv::read_table("absent.csv", {{}, "t", "y"}), says("absent.csv: No such"));
  CHECK_THROWS_WITH(csv::read_table(MANYNETS_TESTS_DIR, {{}, "t", "y"}), says("folder"));
}

TEST_CASE("limits are exact") {
  const std::string file = "id,t,y\nabc,1,100\nb,1,1\n";
  CHECK_NOTHROW(read(file, {.limits = {23, 9, 3, 3, 2, 4, 0}}));
  CHECK_THROWS_WITH(read(file, {.limits = {.file_bytes = 22}}), says("limit of 22 bytes"));
  CHECK_THROWS_WITH(read(file, {.limits = {.line_bytes = 8}}), says("line 2 is longer"));
  CHECK_THROWS_WITH(read(file, {.limits = {.columns = 2}}), says("limit of 2 columns"));
  CHECK_THROWS_WITH(read(file, {.limits = {.key_bytes = 2}}), says("2 bytes for a key"));
  CHECK_THROWS_WITH(read(file, {.limits = {.series = 1}}), says("limit of 1 series"));
  CHECK_THROWS_WITH(read(file, {.limits = {.cells = 3}}), says("limit of 3 cells"));
  const std::string titled = "title\nnote\nnote\n" + file;
  CHECK_NOTHROW(read(titled, {.limits = {.lines_above_header = 3}}));
  CHECK_THROWS_WITH(read(titled, {.limits = {.lines_above_header = 2}}), says("At most 2 lines"));
  CHECK_NOTHROW(read("id,t,y\na,999999999999999,1\n"));
  CHECK_THROWS_WITH(read("id,t,y\na,1000000000000000,1\n"), says("up to 15 digits"));
}

TEST_CASE("an overlong line is refused without being read to its end") {
  std::uint64_t bytes = 0;
  const csv::Options options{.on_progress = [&](std::uint64_t read) { bytes = read; }};
  CHECK_THROWS_WITH(read(std::string(8 << 20, 'x'), options), says("line 1 is longer"));
  CHECK(bytes < 2 << 20);
}

TEST_CASE("written text is never a formula") {
  const auto written = [](const csv::Dialect& dialect) {
    std::ostringstream out;
    csv::Writer writer(out, dialect);
    for (const char* text : {"007", "=A1", "@x", "-5", "-5+A1", "a\"\n;=1"}) writer.text(text);
    writer.number(-1.5F).number(std::nanf("")).count(3).end_row();
    return out.str();
  };
  CHECK(written({}) == "007,'=A1,'@x,-5,'-5+A1,\"a\"\"\n;=1\",-1.5,,3\n");
  CHECK(written({';', ',', true}) ==
        "\xEF\xBB\xBF"
        R"("=""007""";'=A1;'@x;"=""-5""";"=""-5+A1""";"a"")"
        "\n;=1\";-1,5;;3\n");
}

TEST_CASE("keys that only look alike stay apart, with a warning") {
  const auto one =
      read("id,t,y\nCaf\u00E9 1,1,1\nCafe\u0301 1,2,2\nCaf\u00E9\u00A01\u00A0,3,3\n\"B  \",1,4\n");
  CHECK(dump(one) == "B: 1 4\nCafé 1: 1 2 3 1 2 3\n");
  CHECK(one.warnings.empty());
  const std::string other = GENERATE("a b", "Ａ B", "A  B", "A B ");
  const auto two = read("id,t,y\nA B,1,1\n\"" + other + "\",1,2\n");
  CHECK(two.series.size() == 2);
  CHECK_THAT(warnings(two), says("\"A B\"") && says('"' + other + '"'));
}

TEST_CASE("features may be truth values, percentages or categories") {
  const auto features = [](const std::string& cells, const csv::Options& options = {}) {
    std::string file = "t;x\n";
    std::istringstream in(cells + '|');
    int t = 0;
    for (std::string cell; std::getline(in, cell, '|');)
      file += std::to_string(t++) + ';' + cell + '\n';
    return read(file, options, {{}, "t", "", {"x"}});
  };
  using Values = std::vector<float>;
  CHECK(features("True|FALSE|1|Ja|non").series[0].values == Values{1, 0, 1, 1, 0});
  CHECK(features("Yes||yes").series[0].values == Values{1, 0, 1});
  CHECK(features("50%|0 %|12.5%").series[0].values == Values{0.5, 0, 0.125});
  const auto table = features("TV|flyer|none|Flyer|");
  CHECK(table.width == 2);
  CHECK(table.series[0].values == Values{0, 1, 1, 0, 0, 0, 1, 0, 0, 0});
  CHECK(features("0|0|a").series[0].values == Values{1, 0, 1, 0, 0, 1});

  const auto later = features("tv|radio", {.encodings = table.encodings});
  CHECK(dump(later) == ": 0 1 0 1 nan nan\n");
  CHECK_THAT(warnings(later), says("\"radio\""));
  CHECK_THAT(warnings(features("15", {.encodings = features("15%").encodings})), says("percent"));
  CHECK_THROWS_WITH(features("1|2|oops"), says("line 4") && says("--text-as-missing"));

  std::string many = "common|common";
  for (int i = 0; i < 30; ++i) many += "|rare" + std::to_string(i);
  CHECK(features(many).width == 31);
  std::vector<csv::Encoding> fewer = features(many).encodings;
  fewer[0].most_columns = 2;
  CHECK(dump(features("common|rare7", {.encodings = fewer})) == ": 0 1 1 0 0 1\n");
  for (int i = 30; i < 300; ++i) many += "|rare" + std::to_string(i);
  CHECK_THROWS_WITH(features(many), says("too many for categories"));
}

TEST_CASE("a flag that would lose most of the data is not advised, nor obeyed silently") {
  const std::string units = "id,t,y\na,1,5 kg\na,2,6 kg\n";
  CHECK_THROWS_WITH(read(units), says("5 kg") && !says("--text-as-missing"));
  CHECK_THROWS_WITH(read(units, {.text_as_missing = true}), says("2 of the 2 cells"));
  CHECK_THAT(warnings(read(units + "a,3,7\n", {.text_as_missing = true})),
             says("2 of the 3 cells"));
  const std::string undated = "id,t,y\na,spring,1\na,summer,1\na,3,1\n";
  CHECK_THROWS_WITH(read(undated), says("line 2") && !says("--skip-undated"));
  CHECK_THAT(warnings(read(undated, {.skip_undated = true})), says("dropped 2 of 3 rows"));
  const std::string unkeyed = "id,t,y\na,1,1\na,1,2\na,1,3\na,2,1\na,2,2\n";
  CHECK_THROWS_WITH(read(unkeyed), says("--id") && !says("first"));
  CHECK_THAT(warnings(read(unkeyed, {.duplicates = csv::Duplicates::First})),
             says("dropped 3 of 5"));
}

TEST_CASE("a wide table gives the long one's rows") {
  const std::string wide =
      "Sales\nid;name;Jan-24;Feb-24;Mar-24;Total\na;x;1;;3,5;4,5\nb;y;4;5;6;15\n";
  const auto table = read(wide, {.wide = true});
  CHECK(dump(table) ==
        dump(read("id,t,y\na,2024-01,1\na,2024-03,3.5\nb,2024-01,4\nb,2024-02,5\nb,2024-03,6\n")));
  CHECK_THAT(warnings(table), says("\"Total\""));
  CHECK_THROWS_WITH(read(wide), says("give --wide"));
  CHECK_THROWS_WITH(read("id,t,y\na,1,1\n", {.wide = true}), says("Leave out --wide"));
  CHECK(read("id,d_1,d_2\na,5,6\n", {.wide = true}).time_style.format(3) == "d_3");
}

TEST_CASE("reading a silent pipe can be stopped") {
  std::array<int, 2> ends{};
  REQUIRE(::pipe(ends.data()) == 0);
  const csv::Options options{.on_progress = [](std::uint64_t) { throw std::logic_error("stop"); }};
  CHECK_THROWS_WITH(csv::read_table("/dev/fd/" + std::to_string(ends[0]), {{}, "t", "y"}, options),
                    "stop");
  for (const int end : ends) ::close(end);
}

TEST_CASE("a header between joined files holds for the rows below it") {
  const std::string first = "id,t,y,price\na,1,10,2\n";
  const std::string second = GENERATE("id,t,price,y\na,2,3,20\n", "Y,note,T,ID,other\n20,x,2,a,3\n",
                                      "\xEF\xBB\xBF\"id\",\"y\",\"t\"\r\na,20,2\r\n");
  CHECK(dump(read(first + second)) == "a: 1 2 10 20\n");
  CHECK(dump(read(first + second, {.skip_undated = true})) == "a: 1 2 10 20\n");
  CHECK_THROWS_WITH(read(first + "id,day,price,y\na,2,3,20\n", {.skip_undated = true}),
                    says("line 3 is another header, which has no column \"t\""));
  const std::string wide = "id,2022,2023\na,1,2\n";
  CHECK(read(wide + "id,2022,2023\nb,3,4\n", {.wide = true}).rows == 4);
  CHECK_THROWS_WITH(read(wide + "id,2023,2022\nb,4,3\n", {.wide = true}),
                    says("line 3 is a header whose columns differ"));
}

TEST_CASE("lone quotes swallow no rows") {
  const std::string file = GENERATE("id,t,y,note\na,1,1,\"big\na,2,2,\na,3,3,12\"\n",
                                    "note;id;t;y\r\n\"big;a;1;1\r\n;a;2;2\r\n12\";a;3;3\r\n");
  CHECK_THROWS_WITH(read(file), says("line 2 opens a quote that runs to line 4"));
  CHECK(dump(read("id,t,y,note\na,1,5,\"red, green,\nblue, pink, grey\"\n")) == "a: 1 5\n");
}

TEST_CASE("a row may lack last cells that are not used") {
  const std::string file = "id,t,y,note,more\na,1,5,x,y\n";
  CHECK(dump(read(file + "a,2,6,x\na,3,7")) == "a: 1 2 3 5 6 7\n");
  CHECK_THROWS_WITH(read(file + "a,2\n"), says("line 3 has 2 cells"));
  CHECK_THROWS_WITH(read(file + "a,2,6"), says("may be cut off"));
}

TEST_CASE("what was written is read back") {
  const std::vector<std::string> keys{"'=A1", "''=A1", "'plain", "+44 20", "-5", "007", "=A1"};
  std::ostringstream out;
  csv::Writer writer(out, {.excel = GENERATE(false, true)});
  writer.text("id").text("@t").text("y").end_row();
  for (const std::string& key : keys) writer.text(key).text("2024-W05").count(1).end_row();
  const auto table = read(out.str(), {}, {{"id"}, "@t", "y"});
  const auto key_of = [](const csv::Series& series) { return series.key[0]; };
  CHECK(std::ranges::is_permutation(table.series, keys, {}, key_of));
  CHECK(table.series[0].times[0] == utc(2024, 1, 29));
  CHECK(read("id,t,y\n=A1,1,1\n'=A1,1,2\n").series.size() == 2);
}

TEST_CASE("an encoding other than UTF-8 is read only if it is named or marked") {
  const auto [encoding, bytes, key] = GENERATE(table<std::string, std::string, std::string>({
      {"windows-1251", "\xCC\xEE\xF1\xEA\xE2\xE0", "Москва"},
      {"windows-1252", "Caf\xE9 \x80", "Café €"},
      {"cp932", "\x83\x7C", "ポ"},  // its second byte is the separator
  }));
  const std::string file = "id|t|y\nz|1|1\n" + bytes + "|1|2\n";
  CHECK(read(file, {.encoding = encoding}).series.size() == 2);
  CHECK_THAT(dump(read(file, {.encoding = encoding})), says(key + ": 1 2\n"));
  CHECK_THROWS_WITH(read(replaced(replaced(file, "|1|", ",1,"), "|t|", ",t,")),
                    says("line 3, column \"id\"") && says("--encoding"));
  CHECK(dump(read("\xEF\xBB\xBFid,t,y\n" + key + ",1,2", {.encoding = encoding})) ==
        key + ": 1 2\n");
}

TEST_CASE("bytes that are no text are refused wherever they are used") {
  const csv::Options lenient{.text_as_missing = true, .skip_undated = true};
  for (const char* row : {"a,2,5\x80", "a,2\xA0,5"})
    CHECK_THROWS_WITH(read("id,t,y\na,1,1\n"s + row, lenient),
                      says("line 3") && says("--encoding"));
  CHECK_THROWS_WITH(read("Gr\xF6\xDF;t;y\n", {}, {{"Größ"}, "t", "y"}), says("--encoding"));
  const std::string unmarked = utf16(u"id,t,y\na,1,2\n", false);
  CHECK_THROWS_WITH(read(unmarked), says("--encoding"));
  CHECK(dump(read(unmarked, {.encoding = "UTF-16LE"})) == "a: 1 2\n");
  CHECK_THROWS_WITH(read("\xFF\xFE" + unmarked + 'x'),
                    says("line 3 has bytes that are not UTF-16"));
  CHECK_THROWS_WITH(read("id,t,y\n", {.encoding = "runes"}), says("iconv -l"));
}

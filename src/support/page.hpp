// One self-contained HTML page, with no links. Every string but a `Script`'s stays text.
//
//   apps::Page page("Results");
//   page.paragraph("Two plots.").plot(first).plot(second).heading("Models").table(table);
//   apps::write_file("report.html", page.html());
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "support/plot.hpp"
#include "support/table.hpp"
#include "support/text.hpp"

namespace apps {

/// The program's own code, never a user's text.
struct Script {
  std::string_view code;
  std::string_view hash;  ///< the code's SHA-256 in base 64; the page lets nothing else run
  std::string_view css;
};

class Page {
 public:
  explicit Page(std::string_view title) : title_(escape(title)) {}

  Page& heading(std::string_view text) { return block("<h2>" + escape(text) + "</h2>\n"); }
  Page& paragraph(std::string_view text) { return block("<p>" + escape(text) + "</p>\n"); }
  Page& warning(std::string_view text) {
    return block("<p class='warning'>" + escape(text) + "</p>\n");
  }

  /// The page's one script runs here, and finds `json` in the element before its own.
  Page& script(const Script& script, std::string_view json) {
    script_ = script;
    block("<script type='application/json'>");
    // JSON has < only within strings. Without it, nothing can end the element or start a comment.
    for (const char byte : json) byte == '<' ? body_ += "\\u003c" : body_ += byte;
    body_.append("</script><script>").append(script.code).append("</script>\n");
    return *this;
  }

  Page& table(const Table& table) {
    std::vector<bool> numeric(table.header().size());
    for (std::size_t i = 0; i < numeric.size(); ++i) numeric[i] = table.numeric(i);
    std::string out = "<div class='table'><table>\n";
    const auto add_row = [&](const Table::Row& cells, const char* tag) {
      out += "<tr>";
      for (std::size_t i = 0; i < cells.size(); ++i) {
        out.append("<").append(tag).append(numeric[i] ? " class='n'>" : ">");
        out.append(escape(cells[i])).append("</").append(tag).append(">");
      }
      out += "</tr>\n";
    };
    add_row(table.header(), "th");
    for (const Table::Row& cells : table.rows()) add_row(cells, "td");
    return block(out + "</table></div>\n");
  }

  /// Plots that follow one another share a grid.
  Page& plot(const Plot& plot, std::string_view caption = {}) {
    if (!in_grid_) body_ += "<div class='grid'>\n";
    in_grid_ = true;
    body_ += "<figure>" + plot.svg();
    if (!caption.empty()) body_ += "<figcaption>" + escape(caption) + "</figcaption>";
    body_ += "</figure>\n";
    return *this;
  }

  std::string html() const {
    return "<!DOCTYPE html>\n<html lang='en'>\n<head>\n<meta charset='utf-8'>\n"
           "<meta http-equiv='Content-Security-Policy' content=\"" +
           policy() +
           "\">\n"
           "<meta name='viewport' content='width=device-width,initial-scale=1'>\n<title>" +
           title_ + "</title>\n<style>" + css + std::string(script_.css) +
           "</style>\n</head>\n<body>\n<h1>" + title_ + "</h1>\n" + body_ +
           (in_grid_ ? "</div>\n" : "") + "</body>\n</html>\n";
  }

 private:
  std::string policy() const {
    std::string out =
        "default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'unsafe-inline'";
    if (script_.code.empty()) return out;
    return out + "; require-trusted-types-for 'script'; script-src 'sha256-" +
           std::string(script_.hash) + "'";
  }

  Page& block(const std::string& html) {
    if (in_grid_) body_ += "</div>\n";
    in_grid_ = false;
    body_ += html;
    return *this;
  }

  static constexpr const char* css = R"(
body{font:15px/1.5 system-ui,Helvetica,Arial,sans-serif;color:#1f2328;background:#f6f8fa;
  max-width:1100px;margin:0 auto;padding:16px 20px 48px;overflow-wrap:break-word}
h1{font-size:26px;margin:16px 0 8px}
h2{font-size:19px;margin:32px 0 8px}
p{max-width:80ch;margin:8px 0}
.warning{background:#fff8c5;border-left:4px solid #bf8700;padding:6px 12px}
.grid{display:grid;gap:16px;margin:16px 0;
  grid-template-columns:repeat(auto-fill,minmax(min(420px,100%),1fr))}
figure,.table{background:#fff;border:1px solid #d8dee4;border-radius:8px}
figure{margin:0;padding:4px;break-inside:avoid}
svg{display:block;width:100%;height:auto}
figcaption{font-size:13px;color:#57606a;padding:2px 12px 8px}
.table{overflow:auto;max-height:560px;width:fit-content;max-width:100%;margin:16px 0}
table{border-collapse:collapse;font-size:14px;font-variant-numeric:tabular-nums}
th,td{padding:5px 14px;text-align:left}
th{position:sticky;top:0;background:#eaeef2}
td{border-top:1px solid #eaeef2}
.n{text-align:right;white-space:nowrap}
)";

  std::string title_;
  std::string body_;
  Script script_{};
  bool in_grid_ = false;
};

}  // namespace apps

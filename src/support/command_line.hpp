// A program's CLI11 parser. It is made and run in one compiled file, since otherwise each program
// would compile all of CLI11 again.
#pragma once

#include <CLI/CLI.hpp>

#include <memory>
#include <optional>
#include <string>

namespace apps {

class CommandLine {
 public:
  explicit CommandLine(const std::string& description, const std::string& program = "");
  ~CommandLine();

  CLI::App& app() const { return *app_; }

  /// The exit status if the program is to end, after it has printed the help or an error.
  std::optional<int> parse(int argc, char** argv) const;

 private:
  std::unique_ptr<CLI::App> app_;
};

}  // namespace apps

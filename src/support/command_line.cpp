#include "support/command_line.hpp"

namespace apps {

CommandLine::CommandLine(const std::string& description, const std::string& program)
    : app_(std::make_unique<CLI::App>(description, program)) {}

CommandLine::~CommandLine() = default;

std::optional<int> CommandLine::parse(int argc, char** argv) const {
  CLI11_PARSE(*app_, argc, argv);
  return std::nullopt;
}

}  // namespace apps

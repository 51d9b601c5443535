// Any bytes either give a state that can be written, or an error that names the file and the line.
#include <manynets/io/checksum.hpp>

#include <cstdlib>
#include <sstream>

#include "forecast/saved/state_file.hpp"

namespace {

void read(const std::string& text) {
  std::istringstream in(text);
  forecast::StateFile saved;
  try {
    saved = forecast::read_state(in, "state");
  } catch (const std::runtime_error& error) {
    if (!std::string_view(error.what()).starts_with("state, line ")) std::abort();
    return;
  }
  std::ostringstream out;
  forecast::write_state(saved.state, saved.files.value_or(forecast::NetsFiles()), out);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string text(data, data + size);
  read(text);
  // The fuzzer cannot guess a checksum, so its input is also tried as a sound file of version 2.
  const std::string_view old = "\"version\":1";
  if (const std::size_t at = text.find(old); at != std::string::npos) {
    text.replace(at, old.size(),
                 R"("version":2,"files":{"pooled-1.safetensors":)"
                 R"({"bytes":1,"crc32":2}})");
  }
  const std::uint32_t crc = manynets::detail::crc32_of(0, text.data(), std::ssize(text));
  read(text + "{\"crc32\":" + std::to_string(crc) + "}\n");
  return 0;
}

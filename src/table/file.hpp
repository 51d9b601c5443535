// A file or a pipe as a stream that never blocks for long, so that a signal can stop its reader.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <streambuf>
#include <system_error>

#include "table/options.hpp"

namespace csv {

/// Serves only istream::read(). While it waits, it calls `options.on_progress` ten times a second.
class File : public std::streambuf {
 public:
  // Without O_NONBLOCK, opening a named pipe would wait for its writer.
  File(const std::filesystem::path& path, const Options& options)
      : descriptor_(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)), options_(options) {
    if (descriptor_ < 0) fail();
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() override { ::close(descriptor_); }

 protected:
  std::streamsize xsgetn(char* out, std::streamsize wanted) override {
    std::streamsize got = 0;
    while (got < wanted) {
      pollfd request{descriptor_, POLLIN, 0};
      if (::poll(&request, 1, 100) > 0) {
        const ssize_t count =
            ::read(descriptor_, out + got, static_cast<std::size_t>(wanted - got));
        if (count == 0) break;
        if (count < 0 && errno != EAGAIN && errno != EINTR) fail();
        got += std::max<ssize_t>(count, 0);
      }
      if (got < wanted && options_.on_progress) options_.on_progress(bytes_);
    }
    bytes_ += static_cast<std::uint64_t>(got);
    return got;
  }

 private:
  [[noreturn]] static void fail() { throw Error(std::generic_category().message(errno)); }

  int descriptor_;
  const Options& options_;
  std::uint64_t bytes_ = 0;
};

}  // namespace csv

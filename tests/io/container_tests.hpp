// The layers below the fleet: checksums, atomic writes, and the safetensors container.
#pragma once

#include "io/scratch.hpp"
#include "support/catch.hpp"

#include <manynets/io/model_file.hpp>

#include <sys/stat.h>

#include <numeric>

namespace container_tests {

namespace md = manynets::detail;
using manynets::FileError;
using manynets::Index;

/// Five models, of three floats and a byte each.
struct Sample {
  std::vector<std::uint64_t> ids{7, 3, 99, 1ULL << 63, 4};
  std::vector<float> weights = std::vector<float>(15);
  std::vector<std::uint8_t> marks{1, 2, 3, 4, 5};

  Sample() { std::iota(weights.begin(), weights.end(), 0.5F); }
  md::ConstColumns columns() const {
    return {{"weights", md::column(weights.data(), {3})}, {"marks", md::column(marks.data())}};
  }
  void save(const scratch::Path& path) const {
    md::ModelWriter file(path, {{"note", "five"}}, columns(), ids);
    file.write(0, 5, columns());
    file.commit();
  }
};

inline std::vector<float> weights_of(const scratch::Path& path, Index first, Index count) {
  std::vector<float> weights(static_cast<std::size_t>(3 * count));
  md::ModelReader(path).read(first, count, {{"weights", md::column(weights.data(), {3})}});
  return weights;
}

TEST_CASE("the checksum is CRC-32, in any pieces") {
  CHECK(md::crc32_of(0, "123456789", 9) == 0xCBF43926);  // the standard's check value
  std::string bytes;
  std::uint32_t by_bits = ~0U;
  for (unsigned i = 0; i < 100; ++i) {
    bytes += static_cast<char>(i * 37 + 200);
    by_bits ^= static_cast<unsigned char>(bytes.back());
    for (int bit = 0; bit < 8; ++bit) by_bits = (by_bits >> 1) ^ (by_bits % 2 * 0xEDB88320);
  }
  for (Index cut = 0; cut <= 100; ++cut) {
    const std::uint32_t head = md::crc32_of(0, bytes.data(), cut);
    CHECK(md::crc32_of(head, bytes.data() + cut, 100 - cut) == ~by_bits);
  }
}

TEST_CASE("a file is the same in whatever pieces it is written, and its tensors are aligned") {
  const scratch::Folder folder;
  const Sample sample;
  sample.save(folder / "whole");
  md::ModelWriter pieces(folder / "pieces", {{"note", "five"}}, sample.columns(), sample.ids);
  pieces.write(3, 2, sample.columns(), 3);
  pieces.write(0, 3, sample.columns());
  pieces.commit();
  CHECK(scratch::read(folder / "whole") == scratch::read(folder / "pieces"));
  CHECK(weights_of(folder / "whole", 0, 5) == sample.weights);
  const md::ModelReader file(folder / "whole");
  for (const auto& [name, info] : file.tensors()) {
    CHECK(info.offset % md::dtype_bytes(info.dtype) == 0);
  }
}

TEST_CASE("every truncation and every changed bit is noticed") {
  const scratch::Folder folder;
  Sample().save(folder / "good");
  const std::string good = scratch::read(folder / "good");
  const auto bad = folder / "bad";
  for (std::size_t at = 0; at < good.size(); ++at) {
    CAPTURE(at);
    scratch::write(bad, good.substr(0, at));
    CHECK_THROWS_WITH(weights_of(bad, 0, 5), says("truncated") && says(bad));
    for (int bit = 0; bit < 8; ++bit) {
      std::string changed = good;
      changed[at] = static_cast<char>(changed[at] ^ (1 << bit));
      scratch::write(bad, changed);
      CHECK_THROWS_AS(weights_of(bad, 0, 5), FileError);
    }
  }
}

TEST_CASE("a damaged model leaves the others readable") {
  const scratch::Folder folder;
  const auto path = folder / "file";
  Sample().save(path);
  scratch::flip(path, md::ModelReader(path).tensor("marks").offset + 2);
  CHECK(md::ModelReader(path).damaged_models() == std::vector<Index>{2});
  CHECK_THROWS_WITH(weights_of(path, 2, 1), says("model 99 does not match its checksum"));
  CHECK(weights_of(path, 3, 1) == std::vector<float>{9.5F, 10.5F, 11.5F});
}

TEST_CASE("no size in a header is trusted") {
  const auto one = [](const std::string& fields) { return R"({"t":{)" + fields + "}}"; };
  const auto f32 = [&](const std::string& shape, const std::string& place) {
    return one(R"("dtype":"F32","shape":)" + shape + R"(,"data_offsets":)" + place);
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {"[]", "not a JSON object"},
      {std::string(100000, '['), "not a JSON object"},
      {f32("[1]", "[0,4]") + std::string(1, '\0'), "not a JSON object"},
      {R"({"t":)" + std::string(100000, '[') + std::string(100000, ']') + "}",
       "nested more than 64"},
      {R"({"__metadata__":{"a":1}})", "not a string"},
      {"{}", "4 bytes follow"},
      {one(R"("dtype":"F3","shape":[1],"data_offsets":[0,4])"), "does not read"},
      {R"({"a":{},"\u0061":{}})", R"(key "a" twice)"},
      {R"({"__metadata__":{"b":"1","b":"2"}})", R"(key "b" twice)"},
      {one(R"("dtype":"F32","dtype":"I32","shape":[1],"data_offsets":[0,4])"), "twice"},
      {f32("1", "[0,4]"), "not a list"},
      {f32("[-1]", "[0,4]"), "not a size"},
      {f32("[1.0]", "[0,4]"), "not a size"},
      {f32("[18446744073709551615]", "[0,4]"), "not a size"},
      {f32("[4294967296,4294967296]", "[0,0]"), "too large: it needs 2^63 bytes"},
      {f32("[0,4294967296,4294967296]", "[0,0]"), "too large"},
      {f32("[2]", "[0,4]"), "does not match its shape"},
      {f32("[1]", "[4,0]"), "does not match its shape"},
      {f32("[1]", "[0]"), "does not match its shape"},
      {f32("[1]", "[9223372036854775803,9223372036854775807]"), "does not match its shape"},
      {f32("[1]", "[4,8]"), "gap"},
      {f32("[1000000000000]", "[0,4000000000000]"), "truncated"}};
  const scratch::Folder folder;
  const auto path = folder / "file";
  for (const auto& [header, cause] : cases) {
    scratch::write(path, scratch::container(header, "abcd"));
    CHECK_THROWS_WITH(md::SafetensorsReader(path), says(cause) && says(path));
  }
  scratch::write(path, std::string(16, '\xff'));
  CHECK_THROWS_WITH(md::SafetensorsReader(path), says("not a safetensors file"));
}

TEST_CASE("no header is written that is too large to be read") {
  const scratch::Folder folder;
  const md::Metadata metadata{{"note", std::string(64 << 20, 'x')}};
  CHECK_THROWS_WITH(md::SafetensorsWriter(folder / "file", metadata, {}), says("at most 4194304"));
  CHECK(scratch::entries(folder.path()) == 0);
}

TEST_CASE("another writer's unaligned tensor is read") {
  const scratch::Folder folder;
  const float value = 2.5F;
  scratch::write(folder / "file",
                 scratch::container(R"({"t":{"dtype":"F32","shape":[],"data_offsets":[0,4]}})",
                                    {reinterpret_cast<const char*>(&value), 4}));
  double read = 0;
  md::SafetensorsReader(folder / "file").read_reals("t", 0, 1, &read);
  CHECK(read == 2.5);
}

TEST_CASE("a newer file is named as such") {
  const scratch::Folder folder;
  Sample().save(folder / "file");
  std::string bytes = scratch::read(folder / "file");
  bytes.replace(bytes.find(R"("version":"1")"), 13, R"("version":"7")");
  scratch::write(folder / "file", bytes);
  CHECK_THROWS_WITH(md::ModelReader(folder / "file"), says("version 7") && says("newer"));
}

TEST_CASE("a write that fails at any byte keeps the old file and leaves nothing behind") {
  const scratch::Folder folder;
  const auto path = folder / "file";
  Sample sample;
  sample.save(path);
  const std::string before = scratch::read(path);
  sample.weights[0] = -1;
  for (std::size_t room = 0; room < before.size(); ++room) {
    CHECK_THROWS_WITH(scratch::with_full_disk(room, [&] { sample.save(path); }),
                      says("cannot write") && says(path));
    CHECK(scratch::read(path) == before);
    CHECK(scratch::entries(folder.path()) == 1);
  }
}

TEST_CASE("what is missing or a folder is named as such") {
  const scratch::Folder folder;
  CHECK_THROWS_WITH(Sample().save(folder.path()), says("not a regular file"));
  CHECK_THROWS_WITH(md::ModelReader(folder.path()), says("not a regular file"));
  CHECK_THROWS_WITH(Sample().save(folder / "no" / "file"), says("No such file"));
  CHECK_THROWS_WITH(md::ModelReader(folder / "none"), says("No such file"));
}

#if !defined(_WIN32)
TEST_CASE("saving follows a link, keeps permissions, and replaces only regular files") {
  namespace fs = std::filesystem;
  const scratch::Folder folder;
  scratch::write(folder / "file", "old");
  fs::permissions(folder / "file", fs::perms::owner_all);
  fs::create_symlink("file", folder / "link");
  Sample().save(folder / "link");
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(md::ModelReader(folder / "file").size() == 5);
  CHECK(fs::status(folder / "file").permissions() == fs::perms::owner_all);

  REQUIRE(::mkfifo((folder / "pipe").c_str(), 0600) == 0);
  CHECK_THROWS_WITH(Sample().save(folder / "pipe"), says("not a regular file"));
  CHECK_THROWS_WITH(md::ModelReader(folder / "pipe"), says("not a regular file"));
}
#endif

}  // namespace container_tests

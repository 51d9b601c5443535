// Calls a loader for many models, within a limit on their bytes.
#pragma once

#include <manynets/core/work_queue.hpp>
#include <manynets/io/checksum.hpp>
#include <manynets/scale/options.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

inline std::string mebibytes(std::int64_t bytes) { return text(groups_of(1 << 20, bytes), " MiB"); }

/// The memory of a loaded table, with what a dataset and the allocator add to it.
template <Real T>
Index bytes_of(const ModelData<T>& data) {
  const Index columns = data.inputs.cols() + data.targets.cols();
  return 512 + data.inputs.rows() * columns * Index{sizeof(T)} +
         (data.options.weights.empty() ? 0 : 16 * data.inputs.rows()) +
         16 * data.options.lengths.size();
}

inline constexpr const char* data_checksums = "data_checksums";

/// Of the inputs, targets, weights and lengths, in that order. Never 0.
template <Real T>
std::uint32_t checksum_of(const ModelData<T>& data) {
  std::uint32_t crc = 0;
  for (const auto* cells : {&data.inputs, &data.targets}) {
    crc = crc32_of(crc, cells->data(), cells->size() * Index{sizeof(T)});
  }
  for (const Numbers* list : {&data.options.weights, &data.options.lengths}) {
    crc = crc32_of(crc, list->begin(), 8 * list->size());
  }
  return std::max<std::uint32_t>(crc, 1);
}

/// Adds a table that outlives the dataset, without a copy where its shape allows that.
template <Real T>
void lend(Dataset<T>& dataset, ModelData<T>& data) {
  if (data.targets.size() == 0 && data.targets.cols() == 0)
    data.targets.resize(data.inputs.rows(), 0);
  if (data.targets.rows() == data.inputs.rows()) {
    dataset.borrow(data.inputs, data.targets, data.options);
  } else {
    dataset.add(data.inputs, data.targets, data.options);
    data = {};
  }
}

template <Real T>
void require_columns(const ModelData<T>& data, Index inputs, Index targets) {
  if (data.inputs.rows() == 0) return;
  require(data.inputs.cols() == inputs, "the number of input columns", data.inputs.cols(),
          "the net takes ", inputs, " (a row is a sample)");
  require(data.targets.cols() == targets, "the number of target columns", data.targets.cols(),
          "this net and loss need ", targets);
}

/// Calls `body`, and gives the text of what it threw, if anything.
template <class Body>
std::optional<std::string> failure_of(const Body& body) {
  try {
    body();
    return std::nullopt;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception of unknown type";
  }
}

/// Calls `load(k)`, which returns the bytes that it took, for k = 0, 1, ... up to `count`, and
/// starts no more once their sum reaches `limit`. Returns how many it called.
inline Index load_within(Index count, Index limit, Index threads,
                         const std::function<Index(Index)>& load) {
  WorkQueue queue(count);
  std::atomic<Index> bytes = 0;
  queue.drain<KeepFloatMode>(
      possible_threads(threads), [] { return 0; },
      [&](int /*worker*/, Index k) {
        bytes += load(k);
        if (bytes >= std::max<Index>(limit, 1)) queue.close();
      });
  return queue.taken();
}

}  // namespace manynets::inline MANYNETS_ISA::detail

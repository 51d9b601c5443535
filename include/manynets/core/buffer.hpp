// Heap storage, aligned to a cache line and indexed by `Index`.
#pragma once

#include <manynets/core/extent.hpp>

#include <algorithm>
#include <new>
#include <vector>

namespace manynets::inline MANYNETS_ISA::detail {

inline constexpr std::size_t cache_line = 64;

template <class T>
struct AlignedAllocator {
  using value_type = T;
  static constexpr std::align_val_t alignment{std::max(cache_line, alignof(T))};

  AlignedAllocator() = default;
  template <class U>
  AlignedAllocator(const AlignedAllocator<U>& /*other*/) {}

  T* allocate(std::size_t n) { return static_cast<T*>(::operator new(n * sizeof(T), alignment)); }
  void deallocate(T* data, std::size_t /*n*/) { ::operator delete(data, alignment); }
  bool operator==(const AlignedAllocator&) const = default;
};

/// A `std::vector` with signed sizes. New elements are zero.
template <class T>
class Buffer : public std::vector<T, AlignedAllocator<T>> {
  using Base = std::vector<T, AlignedAllocator<T>>;

 public:
  Buffer() = default;
  explicit Buffer(Index size) : Base(to_size(size)) {}
  Buffer(Index size, const T& value) : Base(to_size(size), value) {}

  Index size() const { return static_cast<Index>(Base::size()); }
  T& operator[](Index i) { return Base::operator[](to_size(i)); }
  const T& operator[](Index i) const { return Base::operator[](to_size(i)); }

  MANYNETS_NOINLINE void resize(Index size) { Base::resize(to_size(size)); }
  /// Makes room for at least `size` elements, and never shrinks.
  void grow(Index size) {
    if (size > this->size()) resize(size);
  }
};

/// A fixed number of elements with signed indices, such as one for each lane.
template <class T, Index N>
struct Array {
  T items[to_size(N > 0 ? N : 1)];

  constexpr T& operator[](Index i) { return items[i]; }
  constexpr const T& operator[](Index i) const { return items[i]; }
};

}  // namespace manynets::inline MANYNETS_ISA::detail

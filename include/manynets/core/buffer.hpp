// Heap storage, aligned to a cache line and indexed by `Index`.
#pragma once

#include <manynets/core/extent.hpp>

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>
#include <optional>

namespace manynets::inline MANYNETS_ISA::detail {

inline constexpr std::size_t cache_line = 64;

/// The untyped part of every `Buffer`, so that it is compiled once.
class Bytes {
 public:
  Bytes() = default;
  MANYNETS_NOINLINE Bytes(const Bytes& other) {
    resize(other.size_);
    if (size_ > 0) std::memcpy(data_, other.data_, size_);
  }
  Bytes(Bytes&& other) noexcept { swap(other); }
  Bytes& operator=(Bytes other) noexcept {
    swap(other);
    return *this;
  }
  ~Bytes() { ::operator delete(data_, std::align_val_t{cache_line}); }

  void* data() const { return data_; }
  void* end() const { return static_cast<char*>(data_) + size_; }
  std::size_t size() const { return size_; }

  /// New bytes are zero. Shrinking keeps the memory, and growing at least doubles it.
  MANYNETS_NOINLINE void resize(std::size_t size) {
    if (size > capacity_) {
      Bytes larger;
      larger.capacity_ = std::max(size, 2 * capacity_);
      larger.data_ = ::operator new(larger.capacity_, std::align_val_t{cache_line});
      larger.size_ = size_;
      if (size_ > 0) std::memcpy(larger.data_, data_, size_);
      swap(larger);
    }
    if (size > size_) std::memset(static_cast<char*>(data_) + size_, 0, size - size_);
    size_ = size;
  }

 private:
  void swap(Bytes& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  void* data_ = nullptr;
  std::size_t size_ = 0, capacity_ = 0;
};

/// A vector of plain values. New elements are zero, or take their type's defaults. It stands in
/// for `std::vector` because a dozen instantiations of that cost seconds to compile.
template <class T>
  requires std::is_trivially_copyable_v<T>
class Buffer {
 public:
  using value_type = T;

  Buffer() = default;
  explicit Buffer(Index size) { resize(size); }
  Buffer(Index size, const T& value) : Buffer(size) { std::fill(begin(), end(), value); }

  Index size() const { return static_cast<Index>(bytes_.size() / sizeof(T)); }
  bool empty() const { return bytes_.size() == 0; }
  T* data() { return static_cast<T*>(bytes_.data()); }
  const T* data() const { return static_cast<const T*>(bytes_.data()); }
  T* begin() { return data(); }
  const T* begin() const { return data(); }
  T* end() { return static_cast<T*>(bytes_.end()); }
  const T* end() const { return static_cast<const T*>(bytes_.end()); }
  T& operator[](Index i) { return data()[i]; }
  const T& operator[](Index i) const { return data()[i]; }
  T& back() { return end()[-1]; }
  const T& back() const { return end()[-1]; }

  void resize(Index count) {
    [[maybe_unused]] const Index before = size();
    bytes_.resize(to_size(count) * sizeof(T));
    if constexpr (!std::is_trivially_default_constructible_v<T>) {
      for (Index i = before; i < count; ++i) data()[i] = T{};
    }
  }
  /// Makes room for at least `count` elements, and never shrinks.
  void grow(Index count) { resize(std::max(count, size())); }
  void clear() { resize(0); }
  void pop_back() { resize(size() - 1); }
  void push_back(T value) {
    resize(size() + 1);
    back() = value;
  }

  bool operator==(const Buffer& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }

 private:
  Bytes bytes_;
};

/// Objects that are all made from the same arguments and never move, such as one for each thread.
template <class T>
class Several {
 public:
  template <class... Arguments>
  explicit Several(Index size, Arguments&&... arguments)
      : size_(size), items_(new std::optional<T>[to_size(size)]) {
    for (Index i = 0; i < size; ++i) items_[to_size(i)].emplace(arguments...);
  }

  Index size() const { return size_; }
  T& operator[](Index i) { return *items_[to_size(i)]; }
  const T& operator[](Index i) const { return *items_[to_size(i)]; }

 private:
  Index size_;
  std::unique_ptr<std::optional<T>[]> items_;
};

/// A fixed number of elements with signed indices, such as one for each lane.
template <class T, Index N>
struct Array {
  T items[to_size(N > 0 ? N : 1)];

  constexpr T& operator[](Index i) { return items[i]; }
  constexpr const T& operator[](Index i) const { return items[i]; }
};

}  // namespace manynets::inline MANYNETS_ISA::detail

// An argument from the interpreter, with the name that errors give it. Every reading is checked.
#pragma once

#include <utility>
#include <vector>

#include "error.hpp"
#include "manynets.h"
#include "mex.h"

namespace gateway {

using Words = std::vector<std::string>;

/// Real numbers as the library takes them. Integers and logicals become doubles, which it owns.
class Matrix {
 public:
  Matrix() = default;
  Matrix(const mxArray* array, std::size_t page);

  mn_matrix view() const;

 private:
  mn_matrix view_{};
  std::vector<double> converted_;
};

class Value {
 public:
  /// A null `array` is an option that was not given.
  Value(const mxArray* array, std::string name) : array_(array), name_(std::move(name)) {}

  const std::string& name() const { return name_; }
  bool given() const { return array_ != nullptr; }
  /// Not given, or `[]`.
  bool absent() const;
  bool is_cell() const { return given() && mxIsCell(array_); }
  bool is_struct() const { return given() && mxIsStruct(array_); }
  bool is_logical() const { return given() && mxIsLogical(array_); }
  std::size_t count() const { return given() ? mxGetNumberOfElements(array_) : 0; }
  std::size_t pages() const;
  [[noreturn]] void reject(const std::string& rule) const;

  Value field(const char* name) const;
  std::vector<std::string> field_names() const;
  Value cell(std::size_t index) const;

  std::string text() const;
  /// Of a cell array of texts, or of strings. There are none if the value is absent.
  std::vector<std::string> texts() const;
  std::string path() const;
  /// The place of the text among `names`, whatever its case and underscores.
  std::int64_t choice(const Words& names) const;

  double number() const;
  std::int64_t integer() const;
  bool flag() const;
  std::vector<double> numbers() const;
  std::uint64_t id() const;
  std::vector<std::uint64_t> ids() const;
  mn_handle handle() const;
  /// Takes 1 to `size`, and gives one less.
  std::int64_t position(std::int64_t size) const;
  std::vector<std::int64_t> positions(std::int64_t size) const;
  Matrix matrix() const;
  Matrix page(std::size_t index) const;

  /// These leave the default where the option was not given.
  void read(std::int64_t& into) const { into = given() ? integer() : into; }
  void read(std::uint64_t& into) const { into = given() ? id() : into; }
  void read(double& into) const { into = given() ? number() : into; }
  void read_flag(std::int64_t& into) const { into = given() ? flag() : into; }
  void read_choice(std::int64_t& into, const Words& names) const {
    into = given() ? choice(names) : into;
  }

 private:
  bool is_real() const;
  /// What the interpreter's function of this name makes of it.
  Value converted(const char* function, const char* rule) const;
  [[noreturn]] void reject_as_data(const std::string& rule) const;
  std::string describe() const;

  const mxArray* array_;
  std::string name_;
};

/// The library takes a null list for none, so an empty one must point somewhere.
template <class T>
const T* list_of(const std::vector<T>& values) {
  static const T nothing{};
  return values.empty() ? &nothing : values.data();
}

template <class T>
std::int64_t count_of(const std::vector<T>& values) {
  return static_cast<std::int64_t>(values.size());
}

/// In lower case and without underscores.
std::string plain(const std::string& word);

}  // namespace gateway

#include "value.hpp"

#include <cctype>
#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace gateway {
namespace {

constexpr double flintmax = 9007199254740992.0;  // up to here a double holds every whole number

template <class T>
std::vector<double> widen(const mxArray* array, std::size_t first, std::size_t count) {
  const T* data = static_cast<const T*>(mxGetData(array)) + first;
  std::vector<double> result(count);
  for (std::size_t i = 0; i < count; ++i) result[i] = static_cast<double>(data[i]);
  return result;
}

std::vector<double> doubles_of(const mxArray* array, std::size_t first, std::size_t count) {
  if (count == 0) return {};
  // clang-format off
  switch (mxGetClassID(array)) {
    case mxLOGICAL_CLASS: return widen<mxLogical>(array, first, count);
    case mxSINGLE_CLASS: return widen<float>(array, first, count);
    case mxINT8_CLASS: return widen<std::int8_t>(array, first, count);
    case mxUINT8_CLASS: return widen<std::uint8_t>(array, first, count);
    case mxINT16_CLASS: return widen<std::int16_t>(array, first, count);
    case mxUINT16_CLASS: return widen<std::uint16_t>(array, first, count);
    case mxINT32_CLASS: return widen<std::int32_t>(array, first, count);
    case mxUINT32_CLASS: return widen<std::uint32_t>(array, first, count);
    case mxINT64_CLASS: return widen<std::int64_t>(array, first, count);
    case mxUINT64_CLASS: return widen<std::uint64_t>(array, first, count);
    default: return widen<double>(array, first, count);
  }
  // clang-format on
}

std::string shown(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Inf" : "-Inf";
  char text[32];
  std::snprintf(text, sizeof text, "%.15g", number);
  return text;
}

bool is_whole(double number, double least, double most) {
  return number >= least && number <= most && number == std::floor(number);
}

std::string utf8_of(const mxArray* array) {
#ifdef HAVE_OCTAVE
  char* bytes = mxArrayToString(array);
#else
  char* bytes = mxArrayToUTF8String(array);
#endif
  std::string text = bytes == nullptr ? "" : bytes;
  mxFree(bytes);
  return text;
}

/// MATLAB may hold a `[]` in a cell or a field as a null pointer.
const mxArray* or_empty(const mxArray* array) {
  return array != nullptr ? array : mxCreateDoubleMatrix(0, 0, mxREAL);
}

bool is_text(const mxArray* array) {
  return mxIsChar(array) && mxGetM(array) <= 1 && mxGetNumberOfDimensions(array) == 2;
}

}  // namespace

std::string plain(const std::string& word) {
  std::string result;
  for (const char c : word) {
    if (c != '_') result += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return result;
}

Matrix::Matrix(const mxArray* array, std::size_t page) {
  const auto rows = static_cast<std::int64_t>(mxGetDimensions(array)[0]);
  const auto columns = static_cast<std::int64_t>(mxGetDimensions(array)[1]);
  const std::size_t count = to_size(rows * columns);
  view_ = {nullptr, mxIsSingle(array) ? MN_FLOAT : MN_DOUBLE, rows, columns, 1, rows};
  if (count > 0 && (mxIsSingle(array) || mxIsDouble(array))) {
    view_.data = static_cast<char*>(mxGetData(array)) + page * count * to_size(view_.type);
  } else {
    converted_ = doubles_of(array, page * count, count);
  }
}

mn_matrix Matrix::view() const {
  mn_matrix view = view_;
  if (view.data == nullptr && view.type != 0) view.data = const_cast<double*>(list_of(converted_));
  return view;
}

bool Value::absent() const {
  return !given() || (mxIsDouble(array_) && mxGetM(array_) == 0 && mxGetN(array_) == 0);
}

bool Value::is_real() const {
  return given() && (mxIsNumeric(array_) || mxIsLogical(array_)) && !mxIsComplex(array_) &&
         !mxIsSparse(array_);
}

std::size_t Value::pages() const {
  const bool has_pages = is_real() && mxGetNumberOfDimensions(array_) > 2;
  return has_pages ? static_cast<std::size_t>(mxGetDimensions(array_)[2]) : 1;
}

std::string Value::describe() const {
  if (!given()) return "missing";
  if (is_text(array_)) return "'" + utf8_of(array_) + "'";
  if (is_real() && count() == 1) return shown(doubles_of(array_, 0, 1)[0]);
  std::string words = "a ";
  if (mxIsNumeric(array_) || mxIsLogical(array_) || mxIsCell(array_) || mxIsChar(array_)) {
    for (mwSize i = 0; i < mxGetNumberOfDimensions(array_); ++i) {
      words += (i == 0 ? "" : "x") + std::to_string(mxGetDimensions(array_)[i]);
    }
    words += mxIsSparse(array_) ? " sparse " : mxIsComplex(array_) ? " complex " : " ";
  }
  return words + mxGetClassName(array_);
}

void Value::reject(const std::string& rule) const { refuse(name_, describe(), rule); }

Value Value::field(const char* name) const {
  if (!given()) return {nullptr, name};
  if (!mxIsStruct(array_) || count() != 1) reject("must be one struct");
  if (mxGetFieldNumber(array_, name) < 0) return {nullptr, name};
  return {or_empty(mxGetField(array_, 0, name)), name};
}

std::vector<std::string> Value::field_names() const {
  if (!given()) return {};
  if (!mxIsStruct(array_) || count() != 1) reject("must be one struct");
  std::vector<std::string> names(to_size(mxGetNumberOfFields(array_)));
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = mxGetFieldNameByNumber(array_, static_cast<int>(i));
  }
  return names;
}

Value Value::cell(std::size_t index) const {
  if (!is_cell() || index >= count()) reject("must be a longer cell array");
  return {or_empty(mxGetCell(array_, static_cast<mwIndex>(index))),
          name_ + "{" + std::to_string(index + 1) + "}"};
}

Value Value::converted(const char* function, const char* rule) const {
  auto* argument = const_cast<mxArray*>(array_);
  mxArray* result = nullptr;
  if (mexCallMATLABWithTrap(1, &result, 1, &argument, function) != nullptr) reject(rule);
  return {result, name_};
}

std::string Value::text() const {
  // MATLAB's "text" is opaque to the C API.
  if (given() && mxIsClass(array_, "string")) return converted("char", "must be text").text();
  if (!given() || !is_text(array_)) reject("must be text");
  std::string text = utf8_of(array_);
  if (text.size() < count()) reject("goes on after a zero character");
  return text;
}

std::vector<std::string> Value::texts() const {
  const char* const rule = "must be a cell array of texts";
  if (absent()) return {};
  if (mxIsClass(array_, "string")) return converted("cellstr", rule).texts();
  if (!is_cell()) reject(rule);
  std::vector<std::string> words(count());
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = cell(i).text();
  return words;
}

std::string Value::path() const {
  const std::string path = text();
  const char* home = std::getenv("HOME");
  return home != nullptr && path.compare(0, 2, "~/") == 0 ? home + path.substr(1) : path;
}

std::int64_t Value::choice(const Words& names) const {
  const std::string word =
      given() && (is_text(array_) || mxIsClass(array_, "string")) ? text() : "";
  std::string all;
  std::int64_t place = 0;
  for (const std::string& name : names) {
    if (plain(name) == plain(word)) return place;
    all += (place++ == 0 ? "'" : ", '") + name + "'";
  }
  reject("must be one of " + all);
}

double Value::number() const {
  if (!is_real() || count() != 1) reject("must be one real number");
  return doubles_of(array_, 0, 1)[0];
}

std::int64_t Value::integer() const {
  if (!is_whole(number(), -flintmax, flintmax)) reject("must be a whole number up to flintmax");
  return static_cast<std::int64_t>(number());
}

bool Value::flag() const {
  if (!is_real() || count() != 1 || !is_whole(number(), 0, 1)) reject("must be true or false");
  return number() == 1;
}

std::vector<double> Value::numbers() const {
  if (!is_real() || (count() > 0 && mxGetM(array_) != count() && mxGetM(array_) != 1)) {
    reject("must be a vector of real numbers");
  }
  return doubles_of(array_, 0, count());
}

std::uint64_t Value::id() const {
  number();
  return ids()[0];
}

std::vector<std::uint64_t> Value::ids() const {
  const std::vector<double> values = numbers();
  const bool exact = mxIsUint64(array_) || mxIsInt64(array_);
  std::vector<std::uint64_t> ids(values.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (!is_whole(values[i], 0, exact ? HUGE_VAL : flintmax)) {
      refuse(name_, shown(values[i]), "must be a whole number from 0, and a uint64 above flintmax");
    }
    ids[i] = exact ? static_cast<const std::uint64_t*>(mxGetData(array_))[i]
                   : static_cast<std::uint64_t>(values[i]);
  }
  return ids;
}

mn_handle Value::handle() const {
  if (absent()) refuse(name_, "deleted", "must still exist");
  return id();
}

std::int64_t Value::position(std::int64_t size) const {
  if (!is_whole(number(), 1, static_cast<double>(size))) {
    reject("must be a whole number from 1 to " + std::to_string(size));
  }
  return static_cast<std::int64_t>(number()) - 1;
}

std::vector<std::int64_t> Value::positions(std::int64_t size) const {
  const std::vector<double> values = numbers();
  const bool is_mask = mxIsLogical(array_);
  if (is_mask && count_of(values) != size) reject("must have " + std::to_string(size) + " values");
  std::vector<std::int64_t> positions;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (is_mask) {
      if (values[i] != 0) positions.push_back(static_cast<std::int64_t>(i));
    } else if (is_whole(values[i], 1, static_cast<double>(size))) {
      positions.push_back(static_cast<std::int64_t>(values[i]) - 1);
    } else {
      refuse(name_ + "(" + std::to_string(i + 1) + ")", shown(values[i]),
             "must be a whole number from 1 to " + std::to_string(size));
    }
  }
  return positions;
}

void Value::reject_as_data(const std::string& rule) const {
  const bool named = given() && (mxIsClass(array_, "table") || mxIsClass(array_, "timetable"));
  reject(named ? "must be a matrix: take its columns by name, as in T{:, fleet.InputNames}" : rule);
}

Matrix Value::matrix() const {
  if (!is_real() || mxGetNumberOfDimensions(array_) != 2)
    reject_as_data("must be a real, full matrix");
  return {array_, 0};
}

Matrix Value::page(std::size_t index) const {
  if (!is_real() || mxGetNumberOfDimensions(array_) > 3 || index >= pages()) {
    reject_as_data(
        "must be a real, full array of two or three dimensions, or a cell array of matrices");
  }
  return {array_, index};
}

}  // namespace gateway

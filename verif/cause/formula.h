// The formulas of edits: C's expressions over a few variables. docs/errata.md is their reference.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace assay {

/// A whole number of 64 bits, which wraps, or a real one.
class Number {
 public:
  Number(int64_t value = 0) : whole_(value) {}
  Number(double value) : real_(value), is_real_(true) {}

  bool isReal() const { return is_real_; }
  double real() const { return is_real_ ? real_ : static_cast<double>(whole_); }
  /// A real is rounded half to even and clipped. NaN gives 0.
  int64_t whole() const { return is_real_ ? rounded() : whole_; }
  explicit operator bool() const { return is_real_ ? real_ != 0 : whole_ != 0; }

 private:
  int64_t rounded() const;

  int64_t whole_ = 0;
  double real_ = 0;
  bool is_real_ = false;
};

inline int64_t wrappingAdd(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}
inline int64_t wrappingMultiply(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}

/// The last three are lists.
enum class Symbol : uint8_t {
  Value,
  Uncertainty,
  Index,
  Channel,
  Size,
  Unscaled,
  Multiplier,
  Shift,
  Count,
  Area,
  Position,
  Outer,
  Tap,
  Stride,
  Dilation,
  Pad,
  Length,
  Kernel,
  Coordinates,
  Lengths,
  Steps,
};

/// The values that a formula is evaluated with.
struct Bindings {
  Number& operator[](Symbol variable) { return numbers[static_cast<size_t>(variable)]; }

  std::array<Number, static_cast<size_t>(Symbol::Coordinates)> numbers;
  std::span<const int64_t> coordinates;
  std::span<const int64_t> shape;
  std::span<const int64_t> steps;
};

/// Copies share the parsed form.
class Formula {
 public:
  /// No formula at all.
  Formula() = default;
  /// Throws a CannotRun that says what is wrong with the text, and where.
  explicit Formula(std::string text);

  explicit operator bool() const { return tree_ != nullptr; }
  /// Empty if there is no formula.
  std::string_view text() const;
  bool uses(Symbol variable) const;
  /// The name of a variable that it uses and that is not one of these, or else nothing.
  std::string_view variableBeyond(std::initializer_list<Symbol> allowed) const;
  /// Defined for all values: a division by zero and an entry past the end of a list give 0.
  Number operator()(const Bindings& bindings) const;

  struct Tree;

 private:
  std::shared_ptr<const Tree> tree_;
};

}  // namespace assay

#include "cause/formula.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>
#include <vector>

#include "cause/rounding.h"
#include "core/arithmetic.h"
#include "core/float_format.h"
#include "core/text.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace {

/// Parsing and evaluation recurse, so this limits the stack that they need.
constexpr int kMaxDepth = 200;

constexpr std::array<std::string_view, 21> kVariableNames{
    "v", "u", "i",      "c",        "size", "x",      "multiplier", "shift", "count", "area", "p",
    "o", "k", "stride", "dilation", "pad",  "length", "kernel",     "at",    "shape", "step"};

using Arguments = std::array<Number, 3>;
using Function = Number (*)(const Arguments&);

Number truth(bool holds) { return int64_t{holds ? 1 : 0}; }
bool anyReal(const Arguments& a) { return a[0].isReal() || a[1].isReal(); }
int widthOf(Number bits) { return static_cast<int>(std::clamp<int64_t>(bits.whole(), 1, 63)); }
int distanceOf(Number bits) { return static_cast<int>(std::clamp<int64_t>(bits.whole(), 0, 63)); }

template <class Relation>
Number compare(const Arguments& a) {
  return truth(anyReal(a) ? Relation()(a[0].real(), a[1].real())
                          : Relation()(a[0].whole(), a[1].whole()));
}
template <class Bitwise>
Number combineBits(const Arguments& a) {
  return Bitwise()(a[0].whole(), a[1].whole());
}
template <class Arithmetic>
Number calculate(const Arguments& a) {
  if (anyReal(a)) return Arithmetic()(a[0].real(), a[1].real());
  return static_cast<int64_t>(
      Arithmetic()(static_cast<uint64_t>(a[0].whole()), static_cast<uint64_t>(a[1].whole())));
}

/// A NaN in the first place passes through these two.
Number lesser(const Arguments& a) { return compare<std::greater<>>(a) ? a[1] : a[0]; }
Number greater(const Arguments& a) { return compare<std::less<>>(a) ? a[1] : a[0]; }
Number clip(const Arguments& a) { return lesser({greater(a), a[2]}); }
Number negate(const Arguments& a) { return calculate<std::multiplies<>>({a[0], int64_t{-1}}); }

template <Rounding kRounding>
Number roundedQuotient(const Arguments& a) {
  if (anyReal(a)) return roundReal(a[0].real() / a[1].real(), kRounding);
  const bool is_divisor = IntegerRange{1, int64_t{1} << 62}.contains(a[1].whole());
  return is_divisor ? divideRounded(a[0].whole(), a[1].whole(), kRounding) : int64_t{0};
}
Number divide(const Arguments& a) {
  if (anyReal(a)) return a[0].real() / a[1].real();
  return a[1].whole() > 0 ? floorDivide(a[0].whole(), a[1].whole()) : int64_t{0};
}
Number modulo(const Arguments& a) {
  const int64_t divisor = a[1].whole();
  if (divisor <= 0) return int64_t{0};
  const int64_t rest = a[0].whole() % divisor;
  return rest < 0 ? rest + divisor : rest;
}
template <DType kType>
Number roundedTo(const Arguments& a) {
  return roundTo(kType, a[0].real());
}
Number lastPlace(const Arguments& a) {
  const double value = a[0].real();
  if (value == 0 || !std::isfinite(value)) return 1.0;
  return std::ldexp(1.0, std::ilogb(value) - distanceOf(a[1]));
}

struct BinaryOperator {
  std::string_view symbol;
  int precedence;
  Function function;
};

// A symbol stands before those that it starts with.
constexpr std::array<BinaryOperator, 18> kOperators{{
    {"||", 1, [](const Arguments& a) { return truth(a[0] || a[1]); }},
    {"&&", 2, [](const Arguments& a) { return truth(a[0] && a[1]); }},
    {"|", 3, combineBits<std::bit_or<>>},
    {"^", 4, combineBits<std::bit_xor<>>},
    {"&", 5, combineBits<std::bit_and<>>},
    {"==", 6, compare<std::equal_to<>>},
    {"!=", 6, compare<std::not_equal_to<>>},
    {"<<", 8, [](const Arguments& a) { return Number(a[0].whole() << distanceOf(a[1])); }},
    {">>", 8, [](const Arguments& a) { return Number(a[0].whole() >> distanceOf(a[1])); }},
    {"<=", 7, compare<std::less_equal<>>},
    {">=", 7, compare<std::greater_equal<>>},
    {"<", 7, compare<std::less<>>},
    {">", 7, compare<std::greater<>>},
    {"+", 9, calculate<std::plus<>>},
    {"-", 9, calculate<std::minus<>>},
    {"*", 10, calculate<std::multiplies<>>},
    {"/", 10, divide},
    {"%", 10, modulo},
}};

struct NamedFunction {
  std::string_view name;
  /// An argument that is left out is 1.
  IntegerRange arguments;
  Function function;
};

constexpr std::array<NamedFunction, 18> kFunctions{{
    {"min", {2, 2}, lesser},
    {"max", {2, 2}, greater},
    {"clip", {3, 3}, clip},
    {"abs",
     {1, 1},
     [](const Arguments& a) {
       return greater({a[0], negate(a)});
     }},
    {"wrap",
     {2, 2},
     [](const Arguments& a) { return Number(signExtend(a[0].whole(), widthOf(a[1]))); }},
    {"unsigned",
     {2, 2},
     [](const Arguments& a) { return Number(zeroExtend(a[0].whole(), widthOf(a[1]))); }},
    {"saturate",
     {2, 2},
     [](const Arguments& a) { return Number(signedRange(widthOf(a[1])).clip(a[0].whole())); }},
    {"down", {1, 2}, roundedQuotient<Rounding::Down>},
    {"up", {1, 2}, roundedQuotient<Rounding::Up>},
    {"toward_zero", {1, 2}, roundedQuotient<Rounding::TowardZero>},
    {"half_up", {1, 2}, roundedQuotient<Rounding::HalfUp>},
    {"half_down", {1, 2}, roundedQuotient<Rounding::HalfDown>},
    {"half_away", {1, 2}, roundedQuotient<Rounding::HalfAway>},
    {"half_even", {1, 2}, roundedQuotient<Rounding::HalfEven>},
    {"fp32", {1, 1}, roundedTo<DType::Fp32>},
    {"fp16", {1, 1}, roundedTo<DType::Fp16>},
    {"bf16", {1, 1}, roundedTo<DType::Bf16>},
    {"ulp", {2, 2}, lastPlace},
}};

}  // namespace

struct Formula::Tree {
  struct Term {
    enum class Kind : uint8_t { Constant, Variable, Call, Choice, Entry, BoundEntry };

    Kind kind = Kind::Constant;
    Number constant;
    Symbol variable = Symbol::Value;
    Function function = nullptr;
    /// Positions in the tree.
    std::array<int, 3> children{-1, -1, -1};
    /// The list of an Entry.
    std::vector<Number> entries;
    int depth = 1;
  };

  Number evaluate(int position, const Bindings& bindings) const {
    const Term& term = terms[position];
    const auto child = [&](size_t k) { return evaluate(term.children[k], bindings); };
    switch (term.kind) {
      case Term::Kind::Constant: return term.constant;
      case Term::Kind::Variable: return bindings.numbers[static_cast<size_t>(term.variable)];
      case Term::Kind::Choice: return child(child(0) ? 1 : 2);
      case Term::Kind::Entry: return entryOf<Number>(term.entries, child(0).whole());
      case Term::Kind::BoundEntry:
        return entryOf(term.variable == Symbol::Coordinates ? bindings.coordinates
                       : term.variable == Symbol::Lengths   ? bindings.shape
                                                            : bindings.steps,
                       child(0).whole());
      case Term::Kind::Call: break;
    }
    return term.function({child(0), term.children[1] < 0 ? int64_t{1} : child(1),
                          term.children[2] < 0 ? int64_t{1} : child(2)});
  }

  template <class T>
  static Number entryOf(std::span<const T> list, int64_t index) {
    if (index < 0) index += std::ssize(list);
    return index >= 0 && index < std::ssize(list) ? Number(list[index]) : Number();
  }

  std::string text;
  /// The root is the last.
  std::vector<Term> terms;
  uint32_t variables = 0;
};

namespace {

using Term = Formula::Tree::Term;

/// Precedence climbing. Each function returns the position of the term that it has added.
class Parser {
 public:
  explicit Parser(Formula::Tree& tree) : tree_(tree), rest_(tree.text) {}

  void parse() {
    choice();
    skipSpace();
    if (!rest_.empty()) fail("an operator is due");
  }

 private:
  [[noreturn]] void fail(std::string_view what) const {
    throw CannotRun(fmt::format("in the formula {}, at character {}: {}", quote(tree_.text),
                                tree_.text.size() - rest_.size() + 1, what));
  }

  void skipSpace() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool take(std::string_view symbol) {
    skipSpace();
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }

  void expect(std::string_view symbol) {
    if (!take(symbol)) fail(fmt::format("\"{}\" is due", symbol));
  }

  void checkDepth(int depth) const {
    if (depth > kMaxDepth) fail(fmt::format("it is nested more than {} deep", kMaxDepth));
  }

  int add(Term term) {
    for (const int child : term.children) {
      if (child >= 0) term.depth = std::max(term.depth, tree_.terms[child].depth + 1);
    }
    checkDepth(term.depth);
    tree_.terms.push_back(std::move(term));
    return static_cast<int>(tree_.terms.size()) - 1;
  }

  int call(Function function, int first, int second = -1) {
    return add({.kind = Term::Kind::Call, .function = function, .children = {first, second, -1}});
  }

  int choice() {
    checkDepth(++nesting_);
    int result = binary(1);
    if (take("?")) {
      const int if_true = choice();
      expect(":");
      result = add({.kind = Term::Kind::Choice, .children = {result, if_true, choice()}});
    }
    --nesting_;
    return result;
  }

  int binary(int min_precedence) {
    int left = unary();
    while (true) {
      skipSpace();
      const auto* next = std::ranges::find_if(
          kOperators, [&](const BinaryOperator& op) { return rest_.starts_with(op.symbol); });
      if (next == kOperators.end() || next->precedence < min_precedence) return left;
      take(next->symbol);
      left = call(next->function, left, binary(next->precedence + 1));
    }
  }

  int unary() {
    Function function = nullptr;
    if (take("-")) {
      function = negate;
    } else if (take("!")) {
      function = [](const Arguments& a) { return truth(!a[0]); };
    } else if (take("~")) {
      function = [](const Arguments& a) { return Number(~a[0].whole()); };
    } else {
      return primary();
    }
    checkDepth(++nesting_);
    const int operand = unary();
    --nesting_;
    return call(function, operand);
  }

  int primary() {
    if (take("(")) {
      const int inner = choice();
      expect(")");
      return inner;
    }
    if (take("[")) {
      Term list{.kind = Term::Kind::Entry};
      do {
        list.entries.push_back(take("-") ? negate({number()}) : number());
      } while (take(","));
      expect("]");
      return subscript(std::move(list));
    }
    const bool is_name = !rest_.empty() && std::isalpha(static_cast<unsigned char>(rest_[0])) != 0;
    return is_name ? named() : add({.constant = number()});
  }

  int subscript(Term list) {
    expect("[");
    list.children[0] = choice();
    expect("]");
    return add(std::move(list));
  }

  Number number() {
    const bool is_hex = take("0x");
    const char* const end = rest_.data() + rest_.size();
    uint64_t whole = 0;
    const auto as_whole = std::from_chars(rest_.data(), end, whole, is_hex ? 16 : 10);
    double real = 0;
    const auto as_real = is_hex ? as_whole : std::from_chars(rest_.data(), end, real);
    const bool is_real = as_real.ptr > as_whole.ptr;
    if ((is_real ? as_real : as_whole).ec != std::errc()) fail("a number or a name is due");
    rest_.remove_prefix(as_real.ptr - rest_.data());
    return is_real ? Number(real) : Number(static_cast<int64_t>(whole));
  }

  int named() {
    const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    const std::string_view name(rest_.begin(), std::ranges::find_if_not(rest_, is_letter));
    if (name == "inf" || name == "nan") return add({.constant = number()});
    if (const auto* found = std::ranges::find(kVariableNames, name);
        found != kVariableNames.end()) {
      take(name);
      const auto variable = static_cast<Symbol>(found - kVariableNames.begin());
      tree_.variables |= 1U << static_cast<unsigned>(variable);
      if (variable < Symbol::Coordinates)
        return add({.kind = Term::Kind::Variable, .variable = variable});
      return subscript({.kind = Term::Kind::BoundEntry, .variable = variable});
    }
    const auto* function = std::ranges::find(kFunctions, name, &NamedFunction::name);
    if (function == kFunctions.end()) fail(quote(name) + " is no variable and no function");
    take(name);
    expect("(");
    Term term{.kind = Term::Kind::Call, .function = function->function};
    int64_t count = 0;
    do {
      term.children[count++] = choice();
    } while (count < function->arguments.highest && take(","));
    if (count < function->arguments.lowest) expect(",");
    expect(")");
    return add(std::move(term));
  }

  Formula::Tree& tree_;
  std::string_view rest_;
  int nesting_ = 0;
};

}  // namespace

int64_t Number::rounded() const {
  if (std::isnan(real_)) return 0;
  return static_cast<int64_t>(std::clamp(roundReal(real_, Rounding::HalfEven), -0x1p62, 0x1p62));
}

Formula::Formula(std::string text) {
  auto tree = std::make_shared<Tree>(Tree{std::move(text)});
  Parser(*tree).parse();
  tree_ = std::move(tree);
}

std::string_view Formula::text() const { return tree_ ? tree_->text : std::string_view(); }

bool Formula::uses(Symbol variable) const {
  return tree_ && ((tree_->variables >> static_cast<unsigned>(variable)) & 1U) != 0;
}

std::string_view Formula::variableBeyond(std::initializer_list<Symbol> allowed) const {
  for (size_t k = 0; k < kVariableNames.size(); ++k) {
    const auto variable = static_cast<Symbol>(k);
    if (uses(variable) && std::ranges::count(allowed, variable) == 0) return kVariableNames[k];
  }
  return {};
}

Number Formula::operator()(const Bindings& bindings) const {
  assert(tree_);
  return tree_->evaluate(static_cast<int>(tree_->terms.size()) - 1, bindings);
}

}  // namespace assay

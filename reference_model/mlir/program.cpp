#include "mlir/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <utility>

#include "core/text.h"
#include "mlir/operation_parser.h"

namespace assay::mlir {
namespace {

using Kind = Attribute::Kind;

std::string textOf(const AttributeList& attributes, std::string_view name) {
  const Attribute* found = find(attributes, name);
  return found != nullptr && found->kind == Kind::String ? found->text : "";
}

std::string tensorNameIn(const AttributeList& attributes) {
  return textOf(attributes, "tosa.tensor_name");
}

/// From the generic form's list of dictionaries.
std::vector<std::string> tensorNamesIn(const Attribute* list) {
  std::vector<std::string> names;
  if (list == nullptr || !list->items) return names;
  for (const Attribute& item : *list->items)
    names.push_back(item.items ? tensorNameIn(*item.items) : "");
  return names;
}

class ProgramParser : OperationParser {
 public:
  ProgramParser(Source& source, Range range, Program& program)
      : OperationParser(source, range, program.aliases), program_(program) {}

  void parse() {
    Module& top = program_.modules.emplace_back();
    while (!atEnd()) {
      if (peek() == '#' || peek() == '!') {
        alias();
      } else if (take("{-#")) {
        list("#-}", [&] { resources(); });
      } else {
        member(top);
      }
    }
  }

 private:
  void alias() {
    const bool is_type = peek() == '!';
    const std::string_view name = prefixedName(peek());
    expect("=");
    if (is_type) takeKeyword("type");
    program_.aliases[name] = is_type ? Attribute{.kind = Kind::Type, .type = type()} : attribute();
  }

  /// "dialect_resources: { builtin: { name: "0x...", ... } }".
  void resources() {
    const Nesting nesting = nest();
    std::string key = peek() == '"' ? string() : std::string(word());
    expect(":");
    if (take("{")) {
      list("}", [&] { resources(); });
    } else if (peek() == '"') {
      program_.resources.emplace(std::move(key), skipString());
    } else if (word().empty()) {
      failExpecting("a resource");
    }
  }

  void member(Module& owner) {
    const std::string_view name = peekOperationName();
    if (name == "module" || name == "builtin.module") return module(owner);
    if (name == "func.func" || name == "func" || name == "util.func") return function(owner);
    Operation op = operation();
    if (op.name != "tosa.variable") source().fail(op.offset, "this stands outside any function");
    owner.variables.push_back(std::move(op));
  }

  void module(const Module& outer) {
    const Nesting nesting = nest();
    Module& inner = program_.modules.emplace_back(Module{.outer = &outer});
    const bool is_generic = peek() == '"';
    if (is_generic) {
      genericOpening(inner.attributes);
    } else {
      word();
      if (peek() == '@') symbol();
      if (takeKeyword("attributes")) optionalDictionary(inner.attributes);
    }
    expect("{");
    if (peek() == '^') {
      prefixedName('^');
      expect(":");
    }
    while (!take("}")) member(inner);
    if (is_generic) genericClosing(inner.attributes);
    optionalLocation();
  }

  /// What stands before and after the one region of an operation in the generic form.
  void genericOpening(AttributeList& attributes) {
    skipString();
    expect("(");
    expect(")");
    optionalProperties(attributes);
    expect("(");
  }

  void genericClosing(AttributeList& attributes) {
    expect(")");
    optionalDictionary(attributes);
    expect(":");
    functionType();
  }

  void function(Module& owner) {
    Function parsed{.offset = offset(), .module = &owner};
    peek() == '"' ? genericFunction(parsed) : customFunction(parsed);
    optionalLocation();
    const Function& added = program_.functions.emplace_back(std::move(parsed));
    if (!owner.functions.emplace(added.name, &added).second) {
      source().fail(added.offset,
                    fmt::format("there already is a function {}", quote("@" + added.name)));
    }
  }

  void skipBody(Function& parsed) {
    if (peek() != '{' || startsWith("{-#")) return;
    const size_t begin = offset();
    Scanner ahead = *this;
    skipBracketed();
    ahead.expect("{");
    if (ahead.peek() != '}') parsed.body = {begin, offset()};
  }

  void genericFunction(Function& parsed) {
    AttributeList attributes;
    genericOpening(attributes);
    skipBody(parsed);
    genericClosing(attributes);
    const Attribute* signature = find(attributes, "function_type");
    if (signature == nullptr || !signature->function)
      source().fail(parsed.offset, "the function has no function_type");
    source().charge(parsed.offset, sizeof(Type) * (signature->function->inputs.size() +
                                                   signature->function->results.size()));
    parsed.name = textOf(attributes, "sym_name");
    const std::string visibility = textOf(attributes, "sym_visibility");
    parsed.is_public = visibility.empty() || visibility == "public";
    parsed.type = *signature->function;
    parsed.argument_names = tensorNamesIn(find(attributes, "arg_attrs"));
    parsed.result_names = tensorNamesIn(find(attributes, "res_attrs"));
  }

  void customFunction(Function& parsed) {
    word();
    const std::string_view visibility = word();
    parsed.is_public = visibility.empty() || visibility == "public";
    parsed.name = symbol();
    expect("(");
    list(")", [&] {
      AttributeList attributes;
      parsed.arguments.push_back(peek() == '%' ? argument(attributes) : Value{.type = type()});
      optionalDictionary(attributes);
      parsed.type.inputs.push_back(parsed.arguments.back().type);
      parsed.argument_names.push_back(tensorNameIn(attributes));
    });
    if (take("->")) results(parsed);
    AttributeList unused;
    if (takeKeyword("attributes")) optionalDictionary(unused);
    skipBody(parsed);
  }

  void results(Function& parsed) {
    if (!take("(")) return parsed.type.results.push_back(type());
    list(")", [&] {
      AttributeList attributes;
      parsed.type.results.push_back(type());
      optionalDictionary(attributes);
      parsed.result_names.push_back(tensorNameIn(attributes));
    });
  }

  Program& program_;
};

struct Part {
  std::unique_ptr<Program> program = std::make_unique<Program>();
  /// Set if the part could not be read to its end.
  std::exception_ptr error;
};

Part parsePart(Source& source, Range range) {
  Part part;
  try {
    ProgramParser(source, range, *part.program).parse();
  } catch (const CannotRun&) {
    part.error = std::current_exception();
  }
  return part;
}

/// Whether the part declares what only a function in another part could use.
bool servesOthers(const Program& program) {
  const auto has_variables = [](const Module& module) { return !module.variables.empty(); };
  return program.functions.empty() &&
         (!program.resources.empty() || std::ranges::any_of(program.modules, has_variables));
}

/// The parts that have a function, and the first with an error. People also draw lines of dashes
/// within one program. So if a part makes no sense by itself and the whole file does, it is not
/// split.
std::vector<Part> parseParts(Source& source) {
  std::vector<Part> parts;
  bool has_error = false;
  bool has_fragment = false;
  for (const Range range : source.parts()) {
    Part part = parsePart(source, range);
    has_fragment = has_fragment || part.error || servesOthers(*part.program);
    const bool is_first_error = part.error && !std::exchange(has_error, true);
    if (is_first_error || !part.program->functions.empty()) parts.push_back(std::move(part));
  }
  if (!has_fragment || source.parts().size() == 1) return parts;
  if (Part whole = parsePart(source, {0, source.text().size()}); !whole.error) {
    parts.clear();
    parts.push_back(std::move(whole));
  }
  return parts;
}

struct Candidate {
  const Function* function;
  size_t part;
};

template <class Predicate>
std::vector<Candidate> those(std::vector<Candidate> candidates, Predicate predicate) {
  std::erase_if(candidates, [&](const Candidate& c) { return !predicate(*c.function); });
  return candidates;
}

std::vector<Candidate> defaultChoice(const std::vector<Candidate>& all) {
  if (all.empty() || all.front().part != all.back().part) return all;
  for (const auto& chosen : {those(all, [](const Function& f) { return f.name == "main"; }),
                             those(all, [](const Function& f) { return f.is_public; })}) {
    if (chosen.size() == 1) return chosen;
  }
  return all;
}

std::vector<Candidate> namedChoice(const std::vector<Candidate>& all, std::string_view choice) {
  for (size_t i = 0; i < all.size(); ++i) {
    if (choice == std::to_string(i + 1)) return {all[i]};
  }
  if (choice.starts_with('@')) choice.remove_prefix(1);
  return those(all, [&](const Function& f) { return f.name == choice; });
}

/// Lists the chosen functions, or all if there are none, with their numbers.
std::string listFunctions(const Source& source, const std::vector<Candidate>& all,
                          const std::vector<Candidate>& chosen) {
  constexpr size_t kMaxListed = 20;
  const std::vector<Candidate>& listed = chosen.empty() ? all : chosen;
  std::string text;
  for (size_t i = 0; i < std::min(listed.size(), kMaxListed); ++i) {
    const Function& function = *listed[i].function;
    const auto number = std::ranges::find(all, &function, &Candidate::function) - all.begin() + 1;
    text += fmt::format("\n  {}  {} (line {})", number, printable(function.name),
                        source.lineAt(function.offset)->line);
  }
  if (listed.size() > kMaxListed)
    text += fmt::format("\n  and {} more", listed.size() - kMaxListed);
  return text;
}

}  // namespace

EntryPoint findEntryPoint(Source& source, const std::string& choice) {
  // A file of tests may hold parts that are malformed on purpose, beside the one that is wanted.
  std::vector<Part> parts = parseParts(source);
  std::vector<Candidate> all;
  std::exception_ptr first_error;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!first_error) first_error = parts[i].error;
    for (const Function& function : parts[i].program->functions) {
      if (function.body.size() > 0) all.push_back({&function, i});
    }
  }

  const std::vector<Candidate> chosen =
      choice.empty() ? defaultChoice(all) : namedChoice(all, choice);
  if (first_error && (chosen.empty() || (choice.empty() && chosen.size() == 1)))
    std::rethrow_exception(first_error);
  if (chosen.size() == 1) {
    Part& part = parts[chosen.front().part];
    if (part.error) std::rethrow_exception(part.error);
    return {std::move(part.program), chosen.front().function};
  }
  if (all.empty()) source.failWholeFile("the MLIR has no function with a body");
  std::string cause = "the file has several functions";
  if (!choice.empty()) {
    cause = fmt::format("the file has {} function {}", chosen.empty() ? "no" : "more than one",
                        quote(choice));
  }
  source.failWholeFile(fmt::format("{}; give --function one of these names or numbers:{}", cause,
                                   listFunctions(source, all, chosen)));
}

Region parseBody(Source& source, const Program& program, const Function& function) {
  return OperationParser(source, function.body, program.aliases).region(function.arguments);
}

}  // namespace assay::mlir

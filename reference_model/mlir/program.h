// The top level of an MLIR file: modules, functions, variables, aliases and blobs.
//
// A function's body is parsed only when it is needed. So the aliases and blobs that follow it are
// known by then, and what the other functions hold does not matter.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "mlir/attribute_parser.h"

namespace assay::mlir {

struct Function;

struct Module {
  const Module* outer = nullptr;
  AttributeList attributes;
  std::vector<Operation> variables;
  std::unordered_map<std::string, const Function*> functions;
};

struct Function {
  std::string name;
  size_t offset = 0;
  const Module* module = nullptr;
  bool is_public = true;
  FunctionType type;
  /// Empty in the generic form, where the body declares them.
  std::vector<Value> arguments;
  /// The tosa.tensor_name of each argument and result, or an empty string. The lists may be short.
  std::vector<std::string> argument_names;
  std::vector<std::string> result_names;
  /// With its braces. Empty for a function that is only declared.
  Range body;
};

/// One part of a file that "// -----" splits.
struct Program {
  Aliases aliases;
  /// The text of each blob, between its quotes.
  std::unordered_map<std::string, Range> resources;
  std::deque<Module> modules;
  std::deque<Function> functions;
};

struct EntryPoint {
  std::unique_ptr<Program> program;
  const Function* function = nullptr;
};

/// Finds the function of that name, or of that number from 1. For an empty `choice` it is the only
/// one, or main, or the only public one. Throws a CannotRun that lists them if that is not clear.
EntryPoint findEntryPoint(Source& source, const std::string& choice);

Region parseBody(Source& source, const Program& program, const Function& function);

}  // namespace assay::mlir

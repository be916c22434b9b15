#include <fmt/format.h>

#include <cmath>
#include <exception>
#include <type_traits>

#include "core/elements.h"
#include "core/float_environment.h"
#include "core/text.h"
#include "cosim/simulation.h"
#include "io/command_files.h"
#include "report/report_files.h"
#include "report/terminal.h"
#include "tosa_assay/cosim.h"

namespace assay {
namespace {

struct Handle {
  std::optional<Simulation> simulation;
  std::string error;
  std::string cause;
  std::string message;
  bool only_dumped = false;
};

/// Runs one call. No exception may reach the simulator, so the first is kept as the handle's error.
template <class Call>
auto guarded(void* pointer, Call call) {
  using Result = decltype(call(std::declval<Handle&>()));
  auto* handle = static_cast<Handle*>(pointer);
  const DefaultFloatEnvironment exact;
  try {
    if (handle != nullptr && handle->error.empty()) return call(*handle);
  } catch (const std::exception& trouble) {
    handle->error = trouble.what();
  }
  if constexpr (std::is_pointer_v<Result>) {
    return static_cast<Result>("");
  } else {
    return Result{-1};
  }
}

std::string textOf(const char* text) { return text == nullptr ? "" : text; }

template <class Read>
auto readTensor(void* handle, const char* tensor, Read read) {
  return guarded(handle,
                 [&](Handle& h) { return read(h.simulation->referenceOf(textOf(tensor))); });
}

template <class Read>
auto readProducer(void* handle, const char* tensor, Read read) {
  return guarded(handle, [&](Handle& h) { return read(h.simulation->producerOf(textOf(tensor))); });
}

std::vector<int64_t> attributeOf(const Node& node, const std::string& name) {
  const Attributes& a = node.attributes;
  const auto flag = [](bool value) { return std::vector<int64_t>{value ? 1 : 0}; };
  const auto bound = [&](double value) {
    if (!(std::abs(value) <= INT32_MAX) || value != std::floor(value))
      throw CannotRun(name + " is no integer");
    return std::vector{static_cast<int64_t>(value)};
  };
  if (name == "pad" || name == "out_pad") return a.pad;
  if (name == "stride") return a.stride;
  if (name == "dilation") return a.dilation;
  if (name == "kernel") return a.kernel;
  if (name == "perms") return a.perms;
  if (name == "axis") return {a.axis};
  if (name == "min_val") return bound(a.min_val);
  if (name == "max_val") return bound(a.max_val);
  if (name == "round") return flag(a.round);
  if (name == "scale32") return flag(a.scale32);
  if (name == "double_round") return flag(a.rounding_mode == RoundingMode::DoubleRound);
  if (name == "per_channel") return flag(a.per_channel);
  if (name == "input_unsigned") return flag(a.input_unsigned);
  if (name == "output_unsigned") return flag(a.output_unsigned);
  throw CannotRun(fmt::format("there is no integer attribute {}", quote(name)));
}

int codeOf(TensorState state) {
  switch (state) {
    case TensorState::Clean: return TOSA_ASSAY_CLEAN;
    case TensorState::Origin: return TOSA_ASSAY_ORIGIN;
    case TensorState::Inherited: return TOSA_ASSAY_INHERITED;
    default: return TOSA_ASSAY_UNDECIDABLE;
  }
}

}  // namespace
}  // namespace assay

using namespace assay;

void* tosa_assay_open(const char* test) {
  auto* handle = new Handle;
  guarded(handle, [&](Handle& h) {
    h.simulation.emplace(textOf(test));
    return 0;
  });
  return handle;
}

void tosa_assay_close(void* handle) { delete static_cast<Handle*>(handle); }

const char* tosa_assay_error(void* handle) {
  return handle == nullptr ? "the handle is null" : static_cast<Handle*>(handle)->error.c_str();
}

const char* tosa_assay_operator(void* handle, const char* tensor) {
  return readProducer(handle, tensor, [](const Node& node) { return nameOf(node.op).data(); });
}

const char* tosa_assay_operand(void* handle, const char* tensor, int index) {
  return readProducer(handle, tensor, [&](const Node& node) {
    requireIndex(index, std::ssize(node.inputs), "operand", tensor);
    return node.inputs[index].c_str();
  });
}

long long tosa_assay_attribute(void* handle, const char* tensor, const char* name, int index) {
  return readProducer(handle, tensor, [&](const Node& node) {
    const std::vector<int64_t> values = attributeOf(node, textOf(name));
    requireIndex(index, std::ssize(values), textOf(name), tensor);
    return values[index];
  });
}

const char* tosa_assay_type(void* handle, const char* tensor) {
  return readTensor(handle, tensor,
                    [](const Tensor& value) { return nameOf(value.type()).data(); });
}

int tosa_assay_rank(void* handle, const char* tensor) {
  return readTensor(handle, tensor, [](const Tensor& value) { return value.rank(); });
}

long long tosa_assay_dim(void* handle, const char* tensor, int axis) {
  return readTensor(handle, tensor, [&](const Tensor& value) {
    requireIndex(axis, value.rank(), "axis", tensor);
    return value.dim(axis);
  });
}

long long tosa_assay_size(void* handle, const char* tensor) {
  return readTensor(handle, tensor, [](const Tensor& value) { return value.size(); });
}

long long tosa_assay_expected(void* handle, const char* tensor, long long index) {
  return readTensor(handle, tensor, [&](const Tensor& value) {
    requireIndex(index, value.size(), "element", tensor);
    return isFloat(value.type()) ? static_cast<int64_t>(bitsAt(value, index))
                                 : integerAt(value, index);
  });
}

void tosa_assay_put(void* handle, const char* tensor, long long index, long long value,
                    int is_known) {
  guarded(handle, [&](Handle& h) {
    h.simulation->put(textOf(tensor), index,
                      is_known != 0 ? std::optional<uint64_t>(value) : std::nullopt);
    return 0;
  });
}

int tosa_assay_submit(void* handle, const char* tensor) {
  return guarded(handle, [&](Handle& h) {
    Submission submission = h.simulation->submit(textOf(tensor));
    h.cause = std::move(submission.cause);
    h.message = std::move(submission.message);
    return codeOf(submission.state);
  });
}

const char* tosa_assay_cause(void* handle) {
  return guarded(handle, [](Handle& h) { return h.cause.c_str(); });
}

const char* tosa_assay_message(void* handle) {
  return guarded(handle, [](Handle& h) { return h.message.c_str(); });
}

void tosa_assay_only_dumped(void* handle) {
  guarded(handle, [](Handle& h) {
    h.only_dumped = true;
    return 0;
  });
}

int tosa_assay_finish(void* handle, const char* json_file) {
  CommandFiles command;
  const CommandFiles::Scope scope(&command);
  // An earlier report must go even if the handle has an error, and so takes no more calls.
  Handle removal;
  guarded(&removal, [&](Handle&) {
    command.expectReport(textOf(json_file));
    return 0;
  });
  return guarded(handle, [&](Handle& h) {
    if (!removal.error.empty()) throw CannotRun(removal.error);
    const Findings findings = h.simulation->finish(h.only_dumped);
    OutputFiles files;
    addReports(files, {.json = textOf(json_file)}, findings);
    files.commit();
    h.message = terminalReport(findings);
    return static_cast<int>(findings.verdict);
  });
}

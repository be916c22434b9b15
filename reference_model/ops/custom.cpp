#include "ops/custom.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <cstring>

#include "core/elements.h"
#include "core/text.h"
#include "ops/op_context.h"
#include "ops/op_def.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace {

constexpr Rule kRejected{"rejected", CheckKind::ErrorIf,
                         "the library rejects {operator}: {reason}"};
constexpr Rule kUnpredictable{"unpredictable", CheckKind::Require,
                              "the library has no defined result for {operator}: {reason}"};

tosa_assay_tensor viewOf(const Tensor& tensor) {
  return {nameOf(tensor.storage()).data(), tensor.shape().data(), tensor.shape().size(),
          static_cast<size_t>(tensor.size()), const_cast<std::byte*>(tensor.data<std::byte>())};
}

void evaluate(OpContext& context) {
  const Attributes& a = context.attributes();
  const std::string name =
      fmt::format("operator {} of domain {}", quote(a.operator_name), quote(a.domain_name));
  const CustomLibrary* library = context.environment().custom_library;
  if (library == nullptr) {
    throw CannotRun("the graph uses CUSTOM " + name +
                    "; name a library that has it with --custom_op_lib_path");
  }

  std::vector<tosa_assay_tensor> tensors;
  tensors.reserve(context.inputCount() + context.outputCount());
  for (size_t i = 0; i < context.inputCount(); ++i) tensors.push_back(viewOf(context.input(i)));
  for (size_t i = 0; i < context.outputCount(); ++i) {
    Tensor& output = context.output(i);
    std::memset(output.mutableData<std::byte>(), 0, output.bytes().size());
    tensors.push_back(viewOf(output));
  }
  std::array<char, 512> reason{};
  const int answer = library->call({a.domain_name.c_str(), a.operator_name.c_str(),
                                    reinterpret_cast<const uint8_t*>(a.implementation_attrs.data()),
                                    a.implementation_attrs.size(), tensors.data(),
                                    context.inputCount(), tensors.data() + context.inputCount(),
                                    context.outputCount(), reason.data(), reason.size() - 1});
  if (answer < TOSA_ASSAY_CUSTOM_VALID || answer > TOSA_ASSAY_CUSTOM_ERROR) {
    throw CannotRun(
        fmt::format("{}: the library lacks CUSTOM {}", printable(library->path()), name));
  }
  context.require(answer != TOSA_ASSAY_CUSTOM_ERROR, kRejected, OpContext::kWholeNode, name,
                  reason.data());
  context.require(answer != TOSA_ASSAY_CUSTOM_UNPREDICTABLE, kUnpredictable, OpContext::kWholeNode,
                  name, reason.data());
  for (Tensor& output : context.outputs()) {
    // Later kernels rely on booleans being 0 or 1, and on INT4 and INT48 being in range.
    if (!isFloat(output.type())) convertElements(output, output);
    if (answer == TOSA_ASSAY_CUSTOM_ERROR) output = {};
  }
}

}  // namespace

CustomLibrary::CustomLibrary(const std::string& path) : path_(path) {
  // Without a slash, dlopen would search the system's folders and not the current one.
  void* handle = dlopen((path.find('/') == std::string::npos ? "./" + path : path).c_str(),
                        RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr)
    throw CannotRun("cannot load the library of CUSTOM operators: " + printable(dlerror()));
  handle_.reset(handle, dlclose);
  entry_ = reinterpret_cast<decltype(entry_)>(dlsym(handle, "tosa_assay_custom_op_v1"));
  if (entry_ == nullptr) {
    throw CannotRun(printable(path) +
                    ": the library does not export tosa_assay_custom_op_v1; one built for Arm's "
                    "model has to be ported to tosa_assay/custom_op.h");
  }
}

std::vector<OpDef> defineCustom() {
  return {{
      .op = Op::Custom,
      .family = Family::Custom,
      .window = kNoWindow,
      .variation = Variation::Unknown,
      .inputs = {listOf(anyRank(Role::Data, "input_list", kAnyType))},
      .outputs = {listOf(anyRank(Role::Data, "output_list", kAnyType))},
      .needs = kAnyProfile,
      .rules = {&kRejected, &kUnpredictable},
      .check = [](OpCheck&) { return std::vector<Shape>(); },
      .evaluate = evaluate,
  }};
}

}  // namespace assay

// The module's entry point, and what its parts share: tensors, options and exceptions.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "bindings/bindings.h"
#include "core/buffer_pool.h"
#include "core/shape.h"
#include "core/text.h"
#include "graph/origin.h"

namespace assay::python {
namespace {

std::shared_ptr<Py_buffer> borrowBuffer(nb::handle array) {
  auto buffer = std::make_unique<Py_buffer>();
  // The format is not asked for, since NumPy has none for the types of ml_dtypes.
  if (PyObject_GetBuffer(array.ptr(), buffer.get(), PyBUF_C_CONTIGUOUS) != 0) {
    throw nb::python_error();
  }
  return {buffer.release(), [](Py_buffer* borrowed) {
            PyBuffer_Release(borrowed);
            delete borrowed;
          }};
}

DType typeNamed(std::string_view name) {
  // Signed types hold the bits of the unsigned ones that graphs older than 1.0 have.
  if (name.starts_with("UINT")) name.remove_prefix(1);
  if (const std::optional<DType> type = dtypeNamed(name)) return *type;
  throw nb::value_error(("there is no type " + quote(name)).c_str());
}

HeldTensor borrowTensor(std::string_view type_name, Shape shape, nb::handle array) {
  const DType type = typeNamed(type_name);
  std::shared_ptr<Py_buffer> loan = borrowBuffer(array);
  if (loan->len != storageSize(type, shape)) throw nb::value_error("the array has another size");
  if (loan->len == 0) return {Tensor::zeros(type, std::move(shape))};
  const std::shared_ptr<void> elements(loan->buf, [](void*) {});
  const Tensor tensor(type, type, std::move(shape), elements);
  if (reinterpret_cast<uintptr_t>(loan->buf) % storageBytes(type) != 0) return {tensor.clone()};
  return {tensor, std::move(loan)};
}

int exportElements(PyObject* self, Py_buffer* view, int flags) {
  HeldTensor& held = *nb::inst_ptr<HeldTensor>(self);
  const std::span<std::byte> bytes = held.tensor.mutableBytes();
  return PyBuffer_FillInfo(view, self, bytes.data(), std::ssize(bytes), held.loan ? 1 : 0, flags);
}

void bindTensor(nb::module_& module) {
  const std::array<PyType_Slot, 2> slots{
      {{Py_bf_getbuffer, reinterpret_cast<void*>(exportElements)}, {}}};
  nb::class_<HeldTensor>(module, "Tensor", nb::type_slots(slots.data()))
      .def_static("borrow", borrowTensor)
      .def("copy", [](const HeldTensor& held) { return HeldTensor{held.tensor.clone()}; })
      .def("__bool__", [](const HeldTensor& held) { return static_cast<bool>(held.tensor); })
      .def_prop_ro("type", [](const HeldTensor& held) { return nameOf(held.tensor.type()); })
      .def_prop_ro("storage", [](const HeldTensor& held) { return nameOf(held.tensor.storage()); })
      .def_prop_ro("shape", [](const HeldTensor& held) { return held.tensor.shape(); });
}

void bindOptions(nb::module_& module) {
  nb::enum_<Level>(module, "Level").value("NONE", Level::None).value("EIGHTK", Level::EightK);
  nb::enum_<Mode>(module, "Mode")
      .value("NORMAL", Mode::Normal)
      .value("PRECISE", Mode::Precise)
      .value("BOUNDS", Mode::Bounds);
  nb::enum_<KernelSet>(module, "KernelSet")
      .value("AUTO", KernelSet::Auto)
      .value("PLAIN", KernelSet::Plain)
      .value("AVX2", KernelSet::Avx2)
      .value("AVX512", KernelSet::Avx512)
      .value("NEON", KernelSet::Neon);
  nb::class_<Options>(module, "Options")
      // Asking the system for its memory takes longer than a small graph, so it is done once here.
      .def("__init__", [](Options* self) { new (self) Options{.max_memory = usableMemory()}; })
      .def_rw("level", &Options::level)
      .def_rw("mode", &Options::mode)
      .def_rw("kernels", &Options::kernels)
      .def_rw("threads", &Options::threads)
      .def_rw("terminate_early", &Options::terminate_early)
      .def_rw("profiles", &Options::profiles)
      .def_rw("extensions", &Options::extensions)
      .def_rw("tosa_version", &Options::tosa_version)
      .def_rw("function", &Options::function)
      .def_rw("custom_op_library", &Options::custom_op_library)
      .def_rw("max_memory", &Options::max_memory)
      .def_rw("max_loop_iterations", &Options::max_loop_iterations);
}

void bindCannotRun(nb::module_& module) {
  const nb::object type = nb::steal(PyErr_NewExceptionWithDoc(
      "tosa_assay.CannotRun",
      "Trouble with a file, an option or memory. It is never a verdict on the graph.",
      PyExc_RuntimeError, nullptr));
  module.attr("CannotRun") = type;
  // nanobind's own translator fails on a message that is not UTF-8.
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* python_type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const CannotRun& trouble) {
          PyErr_SetObject(static_cast<PyObject*>(python_type), asText(trouble.what()).ptr());
        }
      },
      type.inc_ref().ptr());
}

}  // namespace

HeldTensor forPython(Tensor tensor) {
  const bool can_be_shared = tensor.isSoleOwner() && tensor.bytes().size() >= kLeastBytesToShare;
  return {can_be_shared ? std::move(tensor) : tensor.clone()};
}

std::vector<Tensor> tensorsOf(const HeldInputs& held) {
  std::vector<Tensor> tensors;
  tensors.reserve(held.size());
  for (const HeldTensor* each : held) tensors.push_back(each != nullptr ? each->tensor : Tensor());
  return tensors;
}

nb::tuple describeTensor(const TensorInfo& tensor) {
  const std::string type = (tensor.is_unsigned ? "U" : "") + std::string(nameOf(tensor.type));
  return nb::make_tuple(asName(tensor.name), type,
                        tensor.unranked ? nb::none() : nb::cast(tensor.shape));
}

nb::tuple describeTensor(const TensorDecl& tensor) {
  return describeTensor(
      TensorInfo{tensor.name, tensor.type, tensor.shape, tensor.unranked, isUnsigned(tensor)});
}

}  // namespace assay::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace assay::python;
  // A daemon thread may still hold a model at the exit, and that is no leak.
  nb::set_leak_warnings(false);
  module.attr("VERSION") = assay::productVersion();
  bindCannotRun(module);
  bindTensor(module);
  bindOptions(module);
  bindDlpack(module);
  bindModel(module);
  bindAnalysis(module);
  bindProve(module);
}

#include "locate/replay.h"

#include <cstring>
#include <exception>

#include "tools/tensor_dump.h"

namespace assay {
namespace {

class Visitor : public Observer {
 public:
  Visitor(const Replay& replay, const Replay::Visit& visit, bool with_constants)
      : model_(replay.model), visit_(visit), with_constants_(with_constants) {
    model_.setObserver(this);
  }
  Visitor(const Visitor&) = delete;
  Visitor& operator=(const Visitor&) = delete;
  ~Visitor() override { model_.setObserver(nullptr); }

  bool wants(const LinkedBlock& block, TensorId tensor) const override {
    return with_constants_ || !block.isConstant(tensor) || block.tensors[tensor].is_output;
  }

  void observe(const Place& place, TensorId tensor, Tensor& value) override {
    if (error_ || !value) return;
    try {
      visit_(place, tensor, names_.pathOf(place, tensor), value);
    } catch (const CannotRun&) {
      error_ = std::current_exception();
    }
  }

  /// The model would drop an error that follows a failed check, but a dump's errors stand.
  void rethrowError() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  Model& model_;
  const Replay::Visit& visit_;
  bool with_constants_;
  DumpNames names_;
  std::exception_ptr error_;
};

}  // namespace

void Replay::run(const Visit& visit, bool with_constants) const {
  Visitor visitor(*this, visit, with_constants);
  try {
    model.evaluate(inputs);
  } catch (const CannotRun&) {
    // A device's wrong values may keep a loop from ending. What was visited until then stands, and
    // if the test itself cannot be run, the diff will say so.
  }
  visitor.rethrowError();
}

Tensor valuesToGoOnWith(const Tensor& expected, const DeviceTensor& device) {
  if (device.states.empty()) return device.values;
  Tensor values = device.values.clone();
  const size_t size = storageBytes(values.storage());
  for (int64_t i = 0; i < values.size(); ++i) {
    if (device.states[i] != ElementState::NotDumped) continue;
    std::memcpy(values.mutableData<std::byte>() + i * size, expected.data<std::byte>() + i * size,
                size);
  }
  return values;
}

}  // namespace assay

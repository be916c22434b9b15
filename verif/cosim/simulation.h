#pragma once

#include <map>
#include <optional>
#include <string>

#include "diff/device_run.h"
#include "findings/findings.h"
#include "testcase/test_case.h"

namespace assay {

struct Submission {
  TensorState state;
  /// Empty unless the tensor is an origin.
  std::string cause;
  std::string message;
};

/// One test beside a running simulation. It hands out the reference's tensors of the entry block,
/// and takes in the device's. Every mistake is a CannotRun.
class Simulation : private DeviceRun {
 public:
  explicit Simulation(const Path& test);

  const Tensor& referenceOf(const std::string& tensor) const { return expected_[idOf(tensor)]; }
  const Node& producerOf(const std::string& tensor) const;

  /// `bits` is empty for an element that holds X or Z.
  void put(const std::string& tensor, int64_t index, std::optional<uint64_t> bits);
  Submission submit(const std::string& tensor);
  /// With `only_dumped`, the outputs of the graph need not have been put.
  Findings finish(bool only_dumped);

 private:
  const LinkedBlock& block() const { return test_.model().traverser().linked(); }
  TensorId idOf(const std::string& tensor) const;
  bool has(const TensorKey& key) const override { return device_.contains(key); }
  DeviceTensor load(const TensorKey& key) const override { return device_.at(key); }

  Path path_;
  TestCase test_;
  /// By tensor.
  std::vector<Tensor> expected_;
  std::vector<TensorKey> keys_;
  std::map<TensorKey, DeviceTensor> device_;
};

/// Throws a CannotRun unless the index is below the count.
void requireIndex(int64_t index, int64_t count, std::string_view what, const std::string& tensor);

}  // namespace assay

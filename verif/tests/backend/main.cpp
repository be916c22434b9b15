// Our model as a backend with faults to order. Each flag may be repeated, and NAME is a tensor that
// an operator of the graph makes.
//
//   --bump=NAME:N     adds N to the bits of each element, for its readers too
//   --bump-write=NAME adds 1 to what is written to the variable NAME
//   --misreport=NAME  adds 1 in its file only
//   --fuse=FROM:NAME  bumps NAME if FROM is made here as well, and is no output
//   --whole=NAME      bumps NAME if the graph has one output and at least five operators
//   --crash=NAME, --hang=NAME, --reject=NAME, --flatten=NAME, --widen=NAME, --omit=NAME
//   --crash-fused=FROM:NAME
//   --crash-fed=FROM:NAME  crashes if both are made in a graph of isolated operators
//   --negate=NAME     flips the sign of each float in its file
//   --orphan=FILE     leaves a process behind in a session of its own, and lists its number there
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <iostream>
#include <map>

#include "core/elements.h"
#include "io/npy.h"
#include "testcase/test_case.h"

namespace assay {
namespace {

/// Enough to put a float far out of bounds.
int64_t grossBump(DType type) { return isFloat(type) ? 1 << 21 : 1; }

Tensor bumped(const Tensor& tensor, int64_t amount) {
  Tensor copy = tensor.clone();
  for (int64_t i = 0; i < copy.size(); ++i) setBits(copy, i, bitsAt(copy, i) + amount);
  return copy;
}

void leaveOrphan(const std::string& file) {
  const pid_t child = fork();
  if (child == 0) {
    setsid();
    sleep(60);
    _exit(0);
  }
  std::ofstream(file, std::ios::app) << child << "\n";
}

class FaultyRun : public Observer {
 public:
  explicit FaultyRun(std::multimap<std::string, std::string> flags)
      : flags_(std::move(flags)),
        test_({readDescriptor(flags_.find("--test_desc")->second), {.threads = 1}}),
        model_(test_.model().traverser()) {}

  int run() {
    if (model_.status() != GraphStatus::Valid) return 2;
    for (const auto& [flag, value] : flags_) {
      if (!prepare(flag, value)) return 2;
    }
    test_.model().setObserver(this);
    const Evaluation result = test_.evaluate();
    if (result.status != GraphStatus::Valid) return 1;
    writeOutputs(result.outputs);
    return 0;
  }

  bool wants(const LinkedBlock& block, TensorId tensor) const override {
    return &block == &model_.linked() && bumps_.contains(block.tensor(tensor).name);
  }
  void observe(const Place& place, TensorId tensor, Tensor& value) override {
    const int64_t amount = bumps_.at(place.block->tensor(tensor).name);
    value = bumped(value, amount != 0 ? amount : grossBump(value.type()));
  }

 private:
  bool makes(const std::string& name) const {
    const TensorId id = model_.linked().find(name);
    return id != kNone && model_.linked().tensors[id].producer != kNone;
  }

  bool hasStandIn() const {
    return std::ranges::any_of(model_.block().inputs,
                               [](const std::string& name) { return name.starts_with("fed_"); });
  }

  bool has(const std::string& flag, const std::string& name) const {
    return makes(name) && std::ranges::any_of(flags_, [&](const auto& entry) {
             return entry.first == flag && entry.second == name;
           });
  }

  /// Returns false if the graph is rejected.
  bool prepare(const std::string& flag, const std::string& value) {
    const Block& block = model_.block();
    const std::string first = value.substr(0, value.find(':'));
    const std::string second = value.substr(value.find(':') + 1);
    if (flag == "--orphan") leaveOrphan(value);
    if (flag == "--bump-write") bumps_[first] = 1;
    if (!makes(first)) return true;
    const bool is_fused = makes(second) && std::ranges::count(block.outputs, first) == 0;
    const auto operators =
        std::ranges::count_if(block.nodes, [](const Node& node) { return !node.inputs.empty(); });

    if (flag == "--bump") bumps_[first] = std::stoll(second);
    if (flag == "--fuse" && is_fused) bumps_[second] = 0;
    if (flag == "--whole" && block.outputs.size() == 1 && operators >= 5) bumps_[first] = 0;
    std::cerr << flag << " meets " << first << "\n";
    if (flag == "--crash" || (flag == "--crash-fused" && is_fused)) std::raise(SIGKILL);
    if (flag == "--crash-fed" && makes(second) && hasStandIn()) std::raise(SIGKILL);
    if (flag == "--hang") sleep(60);
    return flag != "--reject";
  }

  void writeOutputs(const std::vector<Tensor>& outputs) const {
    OutputFiles files;
    const std::vector<std::string> names = test_.outputFiles();
    for (size_t k = 0; k < names.size(); ++k) {
      const std::string& name = model_.block().outputs[k];
      Tensor value = outputs[k];
      if (has("--misreport", name)) value = bumped(value, 1);
      if (has("--negate", name)) value = bumped(value, int64_t{1} << (bitWidth(value.type()) - 1));
      if (has("--flatten", name)) value = value.reshaped({value.size()});
      if (has("--widen", name)) {
        value = tensorOfIntegers(DType::Int48, value.shape(), integersOf(value));
      }
      if (has("--omit", name)) continue;
      addNpy(files, Path(flags_.find("--output_dir")->second) / names[k], value);
    }
    files.commit();
  }

  std::multimap<std::string, std::string> flags_;
  TestCase test_;
  const SubgraphTraverser& model_;
  /// 0 stands for a gross one.
  std::map<std::string, int64_t> bumps_;
};

}  // namespace
}  // namespace assay

int main(int count, char** words) {
  std::multimap<std::string, std::string> flags;
  for (const std::string& word : std::vector<std::string>(words + 1, words + count)) {
    flags.emplace(word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
  }
  return assay::FaultyRun(std::move(flags)).run();
}

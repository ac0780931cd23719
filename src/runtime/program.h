// A program: parsed once, then run on any device or compiled for any target.
//
//   const Program program{"y = relu2(x)"};
//   const Tensor y = program.run({{"x", x}}).at("y");
//   const Image image = program.compile({{"x", "f32[4096]"}}, {.target = "sm_86"});
//
// Copies share their state, and any thread may use them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "language/assignment.h"
#include "runtime/device.h"
#include "runtime/image.h"
#include "runtime/input.h"

namespace warpsmith {

class Graph;

namespace ops {
struct Graph;
}

namespace runtime {
class Replays;
struct Compilation;
}  // namespace runtime

// How a new output is laid out: row-major, or with its axes in the order that they have in the inputs, as in NumPy.
enum class Layout : std::uint8_t { kRowMajor, kLikeInputs };

struct RunOptions {
  std::optional<Device> device;  // Device::automatic(), if none is given.

  // Tensors to receive some or all of the outputs. One may be an input, which is then updated in place, or may
  // overlap inputs in any other way. No input is changed otherwise.
  Tensors out;

  Math math = Math::kExact;
  int threads = 0;  // For the CPU, the emulator and the compiler. Zero means every core.

  Layout layout = Layout::kRowMajor;

  // If given, it makes the tensor for each output that `out` lacks, such as with a framework's own allocator. That must
  // be new, in the device's memory, and ready for use on the device's stream. It has no gaps, and `order` lists its
  // axes from the outermost in memory, or is empty for row-major.
  using Allocate =
      std::function<Tensor(std::string_view output, DType, const Shape&, const std::vector<std::size_t>& order)>;
  Allocate allocate;

  // A run that has ids to check waits for them on any stream, as it does on the default one, unless it is captured.
  bool waits_for_ids = false;
};

// A cubin is for sm_80, sm_86, sm_89, sm_90, sm_100, sm_103, sm_120 or sm_121.
// PTX is for any target from sm_75 up, and NVIDIA's compiler finishes it.
enum class Emit : std::uint8_t { kCubin, kPtx };

struct CompileOptions {
  std::string_view target = "sm_86";
  Math math = Math::kExact;
  Emit emit = Emit::kCubin;
};

struct ExplainOptions {
  std::string_view target = "sm_86";  // The GPU whose limits the loops must fit.
  Math math = Math::kExact;
  bool graph = false;  // Every value's type and shape come first.
};

// By name: "f32[8,576]", "f32[?,576]" with a run-time length, or "f32" for a number.
using Declarations = std::map<std::string, std::string, std::less<>>;

class Program {
 public:
  // Errors give their place as "source_name:line:column".
  explicit Program(std::string_view text, std::string source_name = "program");
  explicit Program(Assignments assignments, std::string source_name = "program");
  explicit Program(const Graph& graph, std::string source_name = "program");

  // A graph whose inputs were declared as for `compile`. `run` refuses inputs that do not fit it, and compiles in just
  // the lengths that it fixes. `compile` and `explain` take no declarations for it, and it has no assignments.
  static Program from_graph(ops::Graph graph, std::string source_name = "program");

  const Assignments& assignments() const;
  const std::vector<std::string>& inputs() const;
  const std::vector<std::string>& outputs() const;

  // Gives every output. Inputs that the program does not read are ignored. A new output is on the GPU if some input
  // tensor is, and the call then waits for nothing, unless it has ids to check and is on the default stream.
  Tensors run(const Inputs& inputs, const RunOptions& options = {}) const;

  // The same without names: there is an input for each of inputs(), and a tensor to receive each of outputs(). Where
  // that is null the output is new, and those are given back in their order.
  std::vector<Tensor> run_into(std::span<const Input* const> inputs, std::span<const Tensor* const> outputs,
                               const RunOptions& options = {}) const;

  // An input that the program assigns is updated in place.
  Image compile(const Declarations& declarations, const CompileOptions& options = {}) const;

  // For this project's own bindings, which describe an image only if somebody looks.
  runtime::Compilation compile_code(const Declarations& declarations, const CompileOptions& options) const;

  // What `compile` would make, as text: the outputs' types, the scratch memory, and each loop.
  std::string explain(const Declarations& declarations, const ExplainOptions& options = {}) const;

  // How many plans `run` has made. One serves every call with the same types whose lengths lead to the same loops.
  std::uint64_t plans_made() const;

  // For this project's own bindings, which repeat a call without making tensors.
  runtime::Replays& replays() const;

 private:
  struct State;
  explicit Program(std::shared_ptr<State> state) : state_{std::move(state)} {}

  std::shared_ptr<State> state_;
};

}  // namespace warpsmith

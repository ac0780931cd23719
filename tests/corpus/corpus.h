// Ordinary CUDA kernels as NVIDIA's compiler builds them, each with arguments to launch it on and the right result.
// Tests that read the cubins start with SKIP_WITHOUT_NVIDIA_TOOLS().
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/launch_shape.h"
#include "core/tensor.h"

namespace warpsmith::corpus {

// ptxas 12.4 writes version 7 of the ELF ABI and ptxas 13 writes version 8. Their code differs too.
enum class Abi { k7 = 7, k8 = 8 };

// The cubin of one source file, such as "warp", for a target such as "sm_86".
std::string cubin_path(std::string_view topic, std::string_view target, Abi abi = Abi::k8);

// Every cubin for a target. Blackwell has none of ABI 7.
std::vector<std::string> cubin_paths(std::string_view target, Abi abi = Abi::k8);

// The cubins of tiles/, which are Triton's and CUTLASS's, for a target or its variant "a". Some targets have none.
// Their launches are in Python: see test_tiles.py.
std::vector<std::string> tile_cubin_paths(std::string_view target);

// A kernel's parameters, in order. A tensor of rank 0 is a scalar, passed by value; any other is a row-major buffer.
using Arguments = std::vector<Tensor>;

// A float may differ from the right one by absolute + relative * |right|. Both zero means the same bits, but for
// the payload of a NaN. Integers are always exact.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

struct Case {
  std::string topic;
  std::string kernel;
  LaunchShape shape;
  Arguments initial;
  std::function<void(const Arguments&)> reference;  // Does on the host what the kernel does.
  Tolerance tolerance;

  // A copy of `initial` to launch on.
  Arguments arguments() const;

  // Empty if every buffer is as the reference leaves it. Otherwise it describes the first element that is not.
  std::string mismatch(const Arguments& after_launch) const;
};

// One case for each kernel.
const std::vector<Case>& cases();
const Case& case_named(std::string_view kernel);

}  // namespace warpsmith::corpus

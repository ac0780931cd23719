// Loops that have a convolution.
#pragma once

#include <memory>

#include "cpu/compiled_loop.h"
#include "cpu/run.h"
#include "ops/loop/loop.h"

namespace warpsmith::cpu {

class ConvolutionKernel {
 public:
  // Null unless the loop has a convolution.
  static std::unique_ptr<const ConvolutionKernel> make(const ops::Loop& loop, const CodeOptions& options);

  ConvolutionKernel(const ops::Loop& loop, const CodeOptions& options);

  void run(const ops::LoopArguments& arguments, int threads) const;

 private:
  bool has_channels_last_;  // In the memory of its result. The rest of the loop then runs along the channels.
  CompiledLoop compiled_;
};

}  // namespace warpsmith::cpu

// The CPU's form of each algorithm. The loop has a call of it, and outlives the kernel.
#pragma once

#include <functional>

#include "cpu/compiled_loop.h"

namespace warpsmith::cpu {

// Many threads may run one at once. `threads` is as for Kernel::run.
using CallKernel = std::function<void(const ops::LoopArguments& arguments, int threads)>;

CallKernel compile_call(const numeric::Scan& scan, const ops::Loop& loop, const CodeOptions& options);
CallKernel compile_call(const numeric::Sort& sort, const ops::Loop& loop, const CodeOptions& options);
CallKernel compile_call(const numeric::Search& search, const ops::Loop& loop, const CodeOptions& options);
CallKernel compile_call(const numeric::Scatter& scatter, const ops::Loop& loop, const CodeOptions& options);
CallKernel compile_call(const numeric::Compress& compress, const ops::Loop& loop, const CodeOptions& options);
CallKernel compile_call(const numeric::Attention& attention, const ops::Loop& loop, const CodeOptions& options);
CallKernel compile_call(const numeric::Philox& philox, const ops::Loop& loop, const CodeOptions& options);
CallKernel compile_call(const numeric::Pool& pool, const ops::Loop& loop, const CodeOptions& options);

}  // namespace warpsmith::cpu

// A Run that serves many runs with the same sizes, as a Memo keeps it.
#pragma once

#include <optional>

#include "cpu/compiled_loop.h"
#include "cpu/interpreter.h"

namespace warpsmith::cpu {

class KeptRun {
 public:
  KeptRun(const CompiledLoop& code, const ops::LoopArguments& arguments);
  KeptRun(const KeptRun&) = delete;
  KeptRun& operator=(const KeptRun&) = delete;
  ~KeptRun();

  // As CompiledLoop::prepare. It is called once for each run.
  const Run& prepare();

  // As run_rows, after `prepare`. A region that is too small to share keeps its interpreter too.
  void run_rows(const Block& region, int threads);
  const Run& run() const { return run_; }

 private:
  const CompiledLoop& code_;
  Run run_;
  std::optional<Interpreter> interpreter_;
};

}  // namespace warpsmith::cpu

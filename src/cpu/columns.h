// Runs a loop whose rows are strided, such as a sum over the first axis, with vectors across the axis before them.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "cpu/compiled_loop.h"
#include "cpu/folding.h"
#include "cpu/memo.h"
#include "cpu/stages.h"
#include "ops/loop/loop.h"

namespace warpsmith::cpu {

class ColumnKernel {
 public:
  // Null if no arguments could suit it. `loop` must outlive it.
  static std::unique_ptr<const ColumnKernel> make(const ops::Loop& loop, const CodeOptions& options);

  ColumnKernel(const ops::Loop& loop, Stages stages, const CodeOptions& options);

  // Whether this is faster than going along the rows.
  bool suits(const ops::LoopArguments& arguments) const;
  void run(const ops::LoopArguments& arguments, int threads, Memo* memo) const;

 private:
  struct CompiledStage {
    CompiledStage(Stage stage, const CodeOptions& options);

    CompiledLoop code;
    std::vector<ColumnReducer> reducers;
  };

  struct StageRuns;

  void run(StageRuns& runs, const ops::LoopArguments& arguments, int threads) const;

  const ops::Loop& loop_;
  std::deque<CompiledStage> stages_;
  std::vector<DType> homes_;
};

}  // namespace warpsmith::cpu

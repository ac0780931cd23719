#include "cpu/kept_run.h"

#include <utility>
#include <vector>

namespace warpsmith::cpu {
namespace {

// The code for fewer values than this does not depend on their addresses.
constexpr std::int64_t kMostValuesAnywhere = 1 << 17;

}  // namespace

KeptRun::KeptRun(const CompiledLoop& code, const ops::LoopArguments& arguments)
    : code_(code), run_(code.loop, code.joined_axis, code.schedule, code.routines, arguments) {}

// A program may outlive its thread's own variables, so the walks are not left to be recycled.
KeptRun::~KeptRun() { std::vector<Walk>{}.swap(run_.walks); }

const Run& KeptRun::prepare() {
  if (run_.compiled != nullptr && run_.whole.rows * run_.whole.columns <= kMostValuesAnywhere) return run_;
  const Schedule* compiled = code_.variants.schedule_for(run_);
  if (std::exchange(run_.compiled, compiled) != compiled) interpreter_.reset();
  return run_;
}

void KeptRun::run_rows(const Block& region, int threads) {
  const double operations =
      static_cast<double>(region.count()) * (run_.compiled != nullptr ? *run_.compiled : run_.schedule).cost;
  const bool is_whole = region.rows == run_.whole.rows && region.columns == run_.whole.columns;
  if (!is_whole || region.count() > kMostValuesAnywhere || useful_threads(operations, 2) > 1)
    return cpu::run_rows(run_, region, threads);
  if (interpreter_) {
    interpreter_->restart();
  } else {
    interpreter_.emplace(run_, run_.block_for(region.columns));
  }
  interpreter_->run(region);
  cancellation_point(static_cast<std::int64_t>(operations));
}

}  // namespace warpsmith::cpu

#include <optional>

#include "cpu/matmul_run.h"
#include "cpu/products.h"

namespace warpsmith::cpu {

std::optional<Matrix> shared_right_operand(const ops::Loop& loop, const ops::Matmul& matmul,
                                           const ops::LoopArguments& arguments) {
  const RightOperands right(loop, matmul, arguments);
  return right.starts.has_one_row() ? std::optional(right.first) : std::nullopt;
}

void run_matmul(const Run& run, const ops::Matmul& matmul, const std::byte* packed, int threads) {
  const double count = static_cast<double>(run.whole.rows) * static_cast<double>(run.whole.columns);
  threads = useful_threads(count * static_cast<double>(run.value(matmul.depth)), threads);
  const MatmulRun operands(run, matmul, packed);
  if (suits_chains_in_place(operands)) return run_chains_in_place(operands, threads);
  if (suits_thin_product(operands)) return run_thin_product(operands, threads);
  run_panel_product(operands, threads);
}

}  // namespace warpsmith::cpu

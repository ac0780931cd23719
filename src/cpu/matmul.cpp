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
  constexpr double kProductsPerOperation = 8;  // They take about as long as reading one value.
  const MatmulRun operands(run, matmul, packed);
  const double results = static_cast<double>(run.whole.rows) * static_cast<double>(run.whole.columns);
  const double products = results * static_cast<double>(operands.right.first.depth);
  threads = useful_threads(products / kProductsPerOperation + operands.operand_values() + results, threads);
  if (suits_chains_in_place(operands)) return run_chains_in_place(operands, threads);
  if (suits_thin_product(operands)) return run_thin_product(operands, threads);
  run_panel_product(operands, threads);
}

}  // namespace warpsmith::cpu

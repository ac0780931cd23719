// How a product with many rows is cut up, so that its pieces fit the caches.
#pragma once

#include <cstdint>

#include "cpu/matmul_run.h"
#include "cpu/tasks.h"

namespace warpsmith::cpu {

// A register tile broadcasts one factor from where it lies, and reads the other from a copy. An fma's factors commute,
// so a product may be computed transposed, with its right operand as the one that is never copied. `rows` and `columns`
// are those of what is computed.
struct Blocking {
  bool is_transposed = false;
  Grid grid;
  std::int64_t depth = 0;          // Of the panels that are held at once. It is whole runs, or all of k.
  std::int64_t rows_per_step = 0;  // They are finished together.
  bool copies_ahead = false;       // The next panels are copied in the middle of the arithmetic on these.
  bool copies_rows = false;        // The broadcast factor has another type, or does not run along k.
  bool keeps_rows = false;         // That copy serves every tile across.

  // Each is too large to be found in the second cache, and so is fetched ahead.
  bool is_broadcast_cold = false;
  bool is_result_cold = false;
  bool are_totals_cold = false;  // Those of a tile, which wait between blocks along k.
};

// In bytes. That much can be expected to stay there while other data passes through.
std::int64_t half_of_second_cache();

template <typename T>
Blocking choose_blocking(const MatmulRun& matmul, int threads);

}  // namespace warpsmith::cpu

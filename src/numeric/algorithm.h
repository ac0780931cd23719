// The algorithms: work that is not a function of an index, and so reads and writes whole tensors in memory.
//
// Like a generalised ufunc of NumPy's, an algorithm sees only the core axes of its operands and results, and is
// repeated along the other axes. Each struct holds its settings and no length. It gives a name for its kernels, and its
// settings as a tuple of scalars, from which keys and printed plans are made.
#pragma once

#include <variant>

#include "numeric/algorithms/attention.h"
#include "numeric/algorithms/philox.h"
#include "numeric/algorithms/pool.h"
#include "numeric/algorithms/scan.h"
#include "numeric/algorithms/scatter.h"
#include "numeric/algorithms/sort.h"

namespace warpsmith::numeric {

using Algorithm = std::variant<Scan, Sort, Search, Scatter, Compress, Attention, Philox, Pool>;

inline std::string_view name_of_algorithm(const Algorithm& algorithm) {
  return std::visit([](const auto& chosen) { return chosen.name(); }, algorithm);
}

}  // namespace warpsmith::numeric

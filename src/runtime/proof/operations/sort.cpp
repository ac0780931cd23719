#include "runtime/proof/case_list.h"

namespace warpsmith::runtime {

void add_sort_operations(CaseList& list) {
  list.add("f32 sort of tiles and a merge", "y = sort(x); i = argsort(x)", {{"x", list.awkward(DType::kF32, {2400})}});
  list.add_with_both_indices("i64 sort of short columns", "i = argsort(x, axis=0, descending=True)",
                             {{"x", list.awkward(DType::kI64, {30, 5})}});
  list.add("u8 sort of short rows", "y = sort(x)", {{"x", list.awkward(DType::kU8, {40, 7})}});
  list.add("bf16 top-k", "y = top_k(x, 3); i = top_k_indices(x, 3)", {{"x", list.awkward(DType::kBF16, {2400})}});
  list.add("f32 search", "i = searchsorted(x, z, right=True)",
           {{"x", list.awkward(DType::kF32, {2, 37})}, {"z", list.awkward(DType::kF32, {2, 20})}});
  list.add_with_both_indices("f64 search", "i = searchsorted(x, z, right=True)",
                             {{"x", list.awkward(DType::kF64, {2, 37})}, {"z", list.awkward(DType::kF64, {2, 20})}});
}

}  // namespace warpsmith::runtime

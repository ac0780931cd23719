// The routines that fetch a convolution's patches.
#include "cpu/simd/patches.h"

namespace warpsmith::cpu {

template <>
void add_patches<VectorWidth::WARPSMITH_WIDTH>(Routines& table) {
  namespace simd = HWY_NAMESPACE;
  table.patches = simd::patch_routines<float>;
  std::get<ProductRoutines<double>>(table.other_products).patches = simd::patch_routines<double>;
  std::get<ProductRoutines<std::uint32_t>>(table.other_products).patches = simd::patch_routines<std::uint32_t>;
  std::get<ProductRoutines<std::uint64_t>>(table.other_products).patches = simd::patch_routines<std::uint64_t>;
}

}  // namespace warpsmith::cpu

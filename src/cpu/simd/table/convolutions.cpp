// The routines of convolutions and pools.
#include "cpu/simd/box_copies.h"
#include "cpu/simd/indexed_products.h"
#include "cpu/simd/pools.h"

namespace warpsmith::cpu {
namespace HWY_NAMESPACE {

template <typename T>
constexpr ConvolutionRoutines<T> kConvolutionRoutines{kLanes<T>, kIndexedVectors, multiply_indexed<T>, pool_line<T>,
                                                      copy_box<T>};

}  // namespace HWY_NAMESPACE

template <>
void add_convolutions<VectorWidth::WARPSMITH_WIDTH>(Routines& table) {
  namespace simd = HWY_NAMESPACE;
  table.convolutions = &simd::kConvolutionRoutines<float>;
  std::get<ProductRoutines<double>>(table.other_products).convolutions = &simd::kConvolutionRoutines<double>;
}

}  // namespace warpsmith::cpu

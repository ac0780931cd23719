// The routines that multiply matrices.
#include "cpu/simd/products.h"
#include "cpu/simd/chains.h"
#include "cpu/simd/lines.h"
#include "cpu/simd/panels.h"

namespace warpsmith::cpu {
namespace HWY_NAMESPACE {

template <typename T>
void fill(ProductRoutines<T>& table) {
  table.strips = strip_routines<T>;
  table.panel_columns = kPanelColumns<T>;
  table.add_chains_in_place = add_chains_in_place<T>;
  table.multiply_panels = multiply_panels<T>;
  table.transpose = transpose_lines<T>;
  table.tile_columns = kTileVectors<T> * kLanes<T>;
  table.rows_in_step = kRowsInStep<T>;
  table.lanes = kLanes<T>;
}

}  // namespace HWY_NAMESPACE

template <>
void add_products<VectorWidth::WARPSMITH_WIDTH>(Routines& table) {
  namespace simd = HWY_NAMESPACE;
  simd::fill<float>(table);
  std::apply([](auto&... each) { (simd::fill(each), ...); }, table.other_products);
}

}  // namespace warpsmith::cpu

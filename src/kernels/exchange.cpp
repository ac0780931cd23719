#include "kernels/exchange.h"

#include <algorithm>
#include <array>
#include <bit>

namespace warpsmith::kernels {

Exchange::Exchange(Builder& b, int lists, std::int64_t capacity, int value_bytes)
    : b_{&b},
      list_bytes_{capacity * value_bytes},
      start_{b.shared<codegen::U8>(static_cast<std::uint32_t>(lists * list_bytes_)).address} {}

void Exchange::post(int list, const U32& position, const AnyValue& partial, const Pred& guard) const {
  b_->store(address_of(list, position, partial.type()), bits_of(partial.type()) / 8, std::array{partial}, guard);
}

AnyValue Exchange::fold(int list, const Reducer& reducer, const U32& count) const {
  if (const auto known = count.known()) {
    const std::uint64_t lanes = std::min<std::uint64_t>(std::bit_ceil(*known), kWarp);
    const U32 lane = b_->thread_index() & (lanes - 1);
    std::vector<AnyValue> values;
    for (std::uint64_t start = 0; start < *known; start += lanes) {
      values.push_back(read(list, reducer, lane + start, start + lanes <= *known ? Pred{true} : lane < *known - start));
    }
    return Partials{reducer, std::move(values), static_cast<int>(lanes), 1, kWarp}.fold_all();
  }
  const U32 lane = b_->thread_index() & (kWarp - 1);
  TileFold tile{reducer};
  b_->for_range(b_->constant<U32>(0), count, kWarp, [&](const U32& start) {
    const U32 position = start + lane;
    tile.add({reducer, {read(list, reducer, position, position < count)}, kWarp, 1, kWarp}, start, kWarp);
  });
  return tile.finish();
}

Address Exchange::address_of(int list, const U32& position, Type type) const {
  Address address = start_.advanced(position, bits_of(type) / 8);
  address.offset += list * list_bytes_;
  return address;
}

AnyValue Exchange::read(int list, const Reducer& reducer, const U32& position, const Pred& exists) const {
  const Type type = reducer.identity().type();
  std::array<AnyValue, 1> value;
  b_->load(address_of(list, position, type), bits_of(type) / 8, type, value, exists, codegen::Otherwise::kAnything);
  return untyped::select(exists, value[0], reducer.identity());
}

}  // namespace warpsmith::kernels

// Finishes reductions across the warps of a block. Each warp posts partial results in shared memory, and after a
// barrier every warp folds all of them, so no second exchange is needed to spread the result.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/fold.h"

namespace warpsmith::kernels {

class Exchange {
 public:
  // Room for `lists` reductions at a time, each of up to `capacity` (at most 1,024) partial results.
  Exchange(Builder& b, int lists, std::int64_t capacity, int value_bytes);

  void post(int list, const U32& position, const AnyValue& partial, const Pred& guard) const;

  // Reduces the first `count` of a list as one tile.
  AnyValue fold(int list, const Reducer& reducer, const U32& count) const;

 private:
  Address address_of(int list, const U32& position, Type type) const;
  AnyValue read(int list, const Reducer& reducer, const U32& position, const Pred& exists) const;

  Builder* b_;
  std::int64_t list_bytes_;
  Address start_;
};

}  // namespace warpsmith::kernels

// Which words of their local memory the threads of one warp have written, and which of those hold undefined values.
// A word is named by its depth: the number of words from it to the top of the stack.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "sass/emulator/lanes.h"
#include "sass/emulator/taint.h"

namespace warpsmith::emulator {

class LocalShadow {
 public:
  void reset() { words_.clear(); }

  bool is_defined(std::uint32_t depth, int lane) const {
    return depth < words_.size() && has_lane(words_[depth].defined, lane);
  }

  void define(std::uint32_t depth, Mask lanes) {
    if (depth >= words_.size()) words_.resize(depth + 1);
    words_[depth].defined |= lanes;
    words_[depth].written |= lanes;
  }

  // Of a word that has just been written.
  void taint(std::uint32_t depth, int lane, const Origin& origin) {
    words_[depth].defined &= ~kLaneBit[lane];
    origins_[depth * kWarpSize + lane] = origin;
  }

  // Of a word that is not defined. There is none if it was never written.
  std::optional<Origin> origin_of(std::uint32_t depth, int lane) const {
    if (depth >= words_.size() || !has_lane(words_[depth].written, lane)) return std::nullopt;
    return origins_.at(depth * kWarpSize + lane);
  }

 private:
  struct Word {
    Mask written = 0;
    Mask defined = 0;
  };

  std::vector<Word> words_;
  std::unordered_map<std::uint32_t, Origin> origins_;
};

}  // namespace warpsmith::emulator

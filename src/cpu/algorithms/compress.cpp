// Compressing lists the places where a block of the mask holds, with no branch, and then copies from those. If several
// threads share a long mask, they first count how often it holds in each stretch.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "cpu/algorithms/algorithms.h"
#include "cpu/algorithms/planes.h"

namespace warpsmith::cpu {
namespace {

constexpr std::int64_t kMaskBlock = 2048;

// For each byte, the places of its bits that are set.
struct SetBits {
  std::array<std::array<std::uint16_t, 8>, 256> places{};
  std::array<std::uint8_t, 256> counts{};

  constexpr SetBits() {
    for (int byte = 0; byte < 256; ++byte) {
      for (std::uint16_t bit = 0; bit < 8; ++bit) {
        if ((byte >> bit & 1) != 0) places[byte][counts[byte]++] = bit;
      }
    }
  }
};
constexpr SetBits kSetBits;

class HeldPlaces {
 public:
  explicit HeldPlaces(const Routines& routines) : routines_(routines) {}

  // Of up to kMaskBlock elements from `first` on, and counted from there.
  std::span<const std::uint16_t> find(const Plane mask, std::int64_t first, std::int64_t count) {
    const std::int64_t words = divide_up(count, 64);
    const std::byte* bytes = mask.address(first, 1);
    if (mask.along != 1 || count % 64 != 0) {
      const std::int64_t start = 0;
      std::memset(&dense_[64 * (words - 1)], 0, 64);
      gather(bytes, {&start, 1, count, mask.along}, 1, dense_.data());
      bytes = dense_.data();
    }
    routines_.nonzero_bits(bytes, 64 * words, bits_.data());
    std::uint16_t* end = places_.data();
    for (std::int64_t word = 0; word < words; ++word) end = list(bits_[word], 64 * word, end);
    return {places_.data(), end};
  }

 private:
  // Both ways write a few places too many, so that they need no branch for each.
  static std::uint16_t* list(std::uint64_t bits, std::int64_t first, std::uint16_t* out) {
    const auto less_lowest = [](std::uint64_t x) { return x & (x - 1); };
    if (less_lowest(less_lowest(less_lowest(bits))) == 0) {
#pragma GCC unroll 3
      for (int each = 0; each < 3; ++each, bits = less_lowest(bits)) {
        *out = first + std::countr_zero(bits | std::uint64_t{1} << 63);
        out += bits != 0 ? 1 : 0;
      }
      return out;
    }
    using Eight [[gnu::vector_size(16)]] = std::uint16_t;
    Eight start = Eight{} + static_cast<std::uint16_t>(first);
#pragma GCC unroll 8
    for (int byte = 0; byte < 8; ++byte, bits >>= 8, start += 8) {
      const Eight places = std::bit_cast<Eight>(kSetBits.places[bits & 0xFF]) + start;
      std::memcpy(out, &places, sizeof(places));
      out += kSetBits.counts[bits & 0xFF];
    }
    return out;
  }

  const Routines& routines_;
  std::array<std::byte, kMaskBlock> dense_;
  std::array<std::uint64_t, kMaskBlock / 64> bits_;
  std::array<std::uint16_t, kMaskBlock> places_;
};

template <typename T>
void copy_from_places(const Plane from, std::span<const std::uint16_t> places, const Plane to, std::int64_t columns,
                      bool goes_across) {
  const std::int64_t count = std::ssize(places);
  if (!goes_across) {
    for (std::int64_t column = 0; column < columns; ++column) {
#pragma GCC unroll 4
      for (std::int64_t kept = 0; kept < count; ++kept) to.at<T>(kept, column) = from.at<T>(places[kept], column);
    }
    return;
  }
  for (std::int64_t kept = 0; kept < count; ++kept) {
    if (from.across == 1 && to.across == 1) {
      std::memcpy(&to.at<T>(kept, 0), &from.at<T>(places[kept], 0), columns * sizeof(T));
    } else {
      for (std::int64_t column = 0; column < columns; ++column)
        to.at<T>(kept, column) = from.at<T>(places[kept], column);
    }
  }
}

// The grid has a group of the loop's rows for each stretch of the mask.
class CompressRun {
 public:
  CompressRun(const ops::Loop& loop, const ops::LoopArguments& arguments, const Routines& routines)
      : routines_(routines),
        mask_(loop, loop.call->operands[0], arguments),
        result_(loop, loop.call->results[0].value(), arguments),
        calls_(calls_of(loop, arguments)) {
    if (loop.call->operands.size() > 1) values_.emplace(loop, loop.call->operands[1], arguments);
    constexpr std::int64_t kFewestAcross = 5;
    goes_across_ = values_ && calls_.columns >= kFewestAcross && values_->is_closer_across();
  }

  void run(int offered_threads) {
    const std::int64_t length = std::max(mask_.length(), result_.length());
    const int threads = useful_threads(static_cast<double>(calls_.rows * calls_.columns) * static_cast<double>(length),
                                       offered_threads);
    const std::int64_t stretches = std::min(divide_up(threads, calls_.rows), divide_up(length, 64));
    stretch_ = divide_up(mask_.length(), stretches);
    kept_before_.assign(stretches, 0);
    parallel_for(stretches - 1, threads, [&](std::int64_t stretch) {
      std::int64_t& count = kept_before_[stretch + 1];
      for_each_block(
          stretch, [&](std::int64_t /*first*/, std::span<const std::uint16_t> places) { count += std::ssize(places); });
    });
    std::partial_sum(kept_before_.begin(), kept_before_.end(), kept_before_.begin());
    const Grid grid{.groups = stretches, .group = calls_, .tile = {divide_up(calls_.rows, threads), calls_.columns}};
    for_each_tile(grid, threads, [this](const Block& block) { run_block(block); });
  }

 private:
  template <typename Visit>
  void for_each_block(std::int64_t stretch, Visit visit) const {
    HeldPlaces held(routines_);
    const std::int64_t end = std::min(mask_.length(), (stretch + 1) * stretch_);
    for (std::int64_t first = stretch * stretch_; first < end; first += kMaskBlock) {
      visit(first, held.find(mask_.at(0, 0), first, std::min(kMaskBlock, end - first)));
      cancellation_point(kMaskBlock * calls_.columns);
    }
  }

  void run_block(const Block& block) const {
    const std::int64_t stretch = block.row / calls_.rows;
    const std::int64_t first_row = block.row % calls_.rows;
    std::int64_t kept = std::min(kept_before_[stretch], result_.length());
    for_each_block(stretch, [&](std::int64_t first, std::span<const std::uint16_t> places) {
      places = places.first(std::min(std::ssize(places), result_.length() - kept));
      for (std::int64_t row = first_row; row < first_row + block.rows && !places.empty(); ++row)
        write(row, first, places, kept);
      kept += std::ssize(places);
    });
    if (stretch + 1 < std::ssize(kept_before_)) return;
    with_element_size(result_.size(), [&](auto size) {
      for (std::int64_t row = first_row; row < first_row + block.rows; ++row) {
        const Plane to = result_.at(row, 0);
        for (std::int64_t place = kept; place < result_.length(); ++place) {
          for (std::int64_t column = 0; column < calls_.columns; ++column) to.at<BitsOfSize<size()>>(place, column) = 0;
        }
      }
    });
  }

  void write(std::int64_t row, std::int64_t first, std::span<const std::uint16_t> places, std::int64_t kept) const {
    Plane to = result_.at(row, 0);
    to.first = to.address(kept, result_.size());
    if (!values_) {
#pragma GCC unroll 4
      for (std::int64_t each = 0; each < std::ssize(places); ++each)
        to.at<std::int64_t>(each, 0) = first + places[each];
      return;
    }
    Plane from = values_->at(row, 0);
    from.first = from.address(first, result_.size());
    with_element_size(result_.size(), [&](auto size) {
      copy_from_places<BitsOfSize<size()>>(from, places, to, calls_.columns, goes_across_);
    });
  }

  const Routines& routines_;
  Planes mask_;
  std::optional<Planes> values_;
  Planes result_;
  Extent calls_;
  bool goes_across_ = false;
  std::int64_t stretch_ = 0;
  std::vector<std::int64_t> kept_before_;  // By stretch.
};

}  // namespace

CallKernel compile_call(const numeric::Compress& /*compress*/, const ops::Loop& loop, const CodeOptions& options) {
  return [&loop, &routines = options.routines](const ops::LoopArguments& arguments, int threads) {
    CompressRun{loop, arguments, routines}.run(threads);
  };
}

}  // namespace warpsmith::cpu

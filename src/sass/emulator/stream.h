// The kinds of asynchronous work, which differ in how a thread learns that they are done.
#pragma once

#include <cstdint>

namespace warpsmith::emulator {

enum class Stream : std::uint8_t {
  kCopies,      // cp.async: by a wait for its group, or through an mbarrier.
  kBulkStores,  // Bulk and tensor copies to global memory: by a wait for their group.
  kProducts,    // wgmma: by a wait for its group, in any warp of the warpgroup.
  kSignalled,   // Copies and stores that count their bytes on an mbarrier.
};

// Those that a warp has one of. There is one of the last for each mbarrier.
inline constexpr int kWarpStreams = static_cast<int>(Stream::kSignalled);

}  // namespace warpsmith::emulator

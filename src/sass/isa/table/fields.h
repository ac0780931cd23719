// The fields that every word has, and those of constants and descriptors, which are in one place in every row.
#pragma once

#include "sass/isa/table/row.h"

namespace warpsmith::sass::table {

inline constexpr Bits kGuardBits{12, 3};
inline constexpr Bits kGuardNegatedBit{15, 1};

inline constexpr Bits kControlBits{105, 21};
inline constexpr Bits kStallBits{105, 4};
inline constexpr Bits kKeepIssuingBit{109, 1};
inline constexpr Bits kWriteBarrierBits{110, 3};
inline constexpr Bits kReadBarrierBits{113, 3};
inline constexpr Bits kWaitBits{116, 6};
inline constexpr Bits kReuseBits{122, 4};
inline constexpr std::array kControlFields{kStallBits,       kKeepIssuingBit, kWriteBarrierBits,
                                           kReadBarrierBits, kWaitBits,       kReuseBits};

inline constexpr Bits kBankBits{54, 5};
inline constexpr Bits kConstantWordBits{40, 14};  // An operand of arithmetic is at a multiple of four bytes.
inline constexpr Bits kShownDescriptorBit{101, 1};

}  // namespace warpsmith::sass::table

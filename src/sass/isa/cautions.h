// Where the code generator takes more care than ptxas does. The checker and the emulator ask for none of this.
//
// Mesa's NAK has NVIDIA's distances for GB100, and had to lengthen them before its tests passed on RTX cards. We are as
// careful on those cards. None of this was tried on a GPU of ours.
#pragma once

#include "sass/isa/target.h"

namespace warpsmith::sass {

struct Cautions {
  // Cycles added to GB100's distances: to a read after a write, and in its place where either is a tensor core's.
  int read_margin;
  int product_read_margin;

  // The least distance from any access to a write of the same register, where either is a tensor core's.
  int product_write_distance;

  // NAK leaves bit 109 and the reuse flags clear. We set that bit only where ptxas nearly always does.
  bool always_yields;

  // IMAD.HI is reported to give wrong results, so IMAD.WIDE takes its place.
  bool avoids_imad_hi;
};

constexpr Cautions cautions_of(Family family, bool has_products = true) {
  switch (family) {
    case Family::kGa100:
    case Family::kGa10x:
    case Family::kAda:
    case Family::kHopper:
    case Family::kGb100:
    case Family::kGb110:
      break;
    case Family::kGb20x:
      return {.read_margin = 1,
              .product_read_margin = has_products ? 9 : 0,
              .product_write_distance = has_products ? 9 : 0,
              .always_yields = true,
              .avoids_imad_hi = true};
  }
  return {};
}

}  // namespace warpsmith::sass

// A format of floats, with MPFR to round to it.
#pragma once

#include <mpfr.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/format.h"

namespace warpsmith::test::floats {

using U64 = std::uint64_t;

struct Format {
  std::string_view name;
  int exponent_bits = 0;
  int fraction_bits = 0;

  int width() const { return 1 + exponent_bits + fraction_bits; }
  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  U64 sign() const { return U64{1} << (width() - 1); }
  U64 infinity() const { return sign() - (U64{1} << fraction_bits); }
  U64 nan() const { return width() == 64 ? 0xFFF8'0000'0000'0000 : sign() - 1; }
  std::string reg(char letter) const {
    return width() == 64 ? strf("{:c}", letter - 32) : strf("{}{}", width() == 16 ? "h" : "", letter);
  }

  double value(U64 bits) const {
    const U64 magnitude = bits & (sign() - 1);
    const int exponent = std::max(1, static_cast<int>(magnitude >> fraction_bits));
    const auto significand = static_cast<double>(magnitude - (U64(exponent - 1) << fraction_bits));
    const double finite = std::ldexp(significand, exponent - bias() - fraction_bits);
    return std::copysign(magnitude > infinity()    ? NAN
                         : magnitude == infinity() ? INFINITY
                                                   : finite,
                         (bits & sign()) != 0 ? -1 : 1);
  }

  // Of a value that the format holds exactly.
  U64 bits(double value) const {
    if (std::isnan(value)) return nan();
    const U64 top = std::signbit(value) ? sign() : 0;
    if (std::isinf(value) || value == 0) return top | (value == 0 ? 0 : infinity());
    const int exponent = std::max(1, std::ilogb(value) + bias());
    return top |
           ((U64(exponent - 1) << fraction_bits) + U64(std::ldexp(std::abs(value), bias() + fraction_bits - exponent)));
  }

  U64 flushed(U64 bits) const { return (bits & infinity()) == 0 ? bits & sign() : bits; }

  // a * b + c, rounded once.
  U64 fma(long double a, double b, double c, mpfr_rnd_t rounding = MPFR_RNDN) const {
    MPFR_DECL_INIT(x, 64);
    MPFR_DECL_INIT(y, 64);
    MPFR_DECL_INIT(z, 64);
    MPFR_DECL_INIT(result, 64);
    mpfr_set_ld(x, a, MPFR_RNDN);
    mpfr_set_d(y, b, MPFR_RNDN);
    mpfr_set_d(z, c, MPFR_RNDN);
    mpfr_prec_round(result, fraction_bits + 1, rounding);
    const int inexact = mpfr_fma(result, x, y, z, rounding);
    mpfr_set_emin(2 - bias() - fraction_bits);
    mpfr_set_emax(bias() + 1);
    mpfr_subnormalize(result, mpfr_check_range(result, inexact, rounding), rounding);
    mpfr_set_emin(MPFR_EMIN_DEFAULT);
    mpfr_set_emax(MPFR_EMAX_DEFAULT);
    return bits(mpfr_get_d(result, MPFR_RNDN));
  }

  // The zero that adding leaves any value as it is.
  U64 product(long double a, double b, mpfr_rnd_t rounding = MPFR_RNDN) const {
    return fma(a, b, rounding == MPFR_RNDD ? 0.0 : -0.0, rounding);
  }
};

inline constexpr Format kF16{"f16", 5, 10};
inline constexpr Format kBF16{"bf16", 8, 7};
inline constexpr Format kF32{"f32", 8, 23};
inline constexpr Format kF64{"f64", 11, 52};

}  // namespace warpsmith::test::floats

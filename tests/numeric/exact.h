// MPFR as the outside definition of rounding.
#pragma once

#include <mpfr.h>

#include <cstdint>

namespace warpsmith::test {

class Exact {
 public:
  explicit Exact(double value = 0, int precision = 128) {
    mpfr_init2(number_, precision);
    mpfr_set_d(number_, value, MPFR_RNDN);
  }
  ~Exact() { mpfr_clear(number_); }
  Exact(const Exact&) = delete;
  Exact& operator=(const Exact&) = delete;

  mpfr_ptr get() { return number_; }

 private:
  mpfr_t number_;
};

struct BinaryFormat {
  int precision;
  int bias;
};

inline constexpr BinaryFormat kBinaryBF16{8, 127};
inline constexpr BinaryFormat kBinary16{11, 15};
inline constexpr BinaryFormat kBinary32{24, 127};
inline constexpr BinaryFormat kBinary64{53, 1023};

// compute(result) is an MPFR call that rounds to nearest. This is its result in the format, with overflow and
// denormals.
template <typename Compute>
double rounded_to(BinaryFormat format, Compute compute) {
  Exact result(0, format.precision);
  const int direction = compute(result.get());
  const mpfr_exp_t lowest = mpfr_get_emin();
  const mpfr_exp_t highest = mpfr_get_emax();
  mpfr_set_emin(3 - format.bias - format.precision);
  mpfr_set_emax(format.bias + 1);
  mpfr_subnormalize(result.get(), mpfr_check_range(result.get(), direction, MPFR_RNDN), MPFR_RNDN);
  mpfr_set_emin(lowest);
  mpfr_set_emax(highest);
  return mpfr_get_d(result.get(), MPFR_RNDN);
}

}  // namespace warpsmith::test

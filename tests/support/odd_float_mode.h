// The float mode of a host program that has changed it.
#pragma once

#include <cfenv>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace warpsmith::test {

// While it lives, this thread flushes denormals to zero and rounds upward.
class OddFloatMode {
 public:
  OddFloatMode() {
    std::fegetenv(&saved_);
    std::fesetround(FE_UPWARD);
#if defined(__x86_64__)
    _mm_setcsr(_mm_getcsr() | 0x8040);  // FTZ and DAZ.
#else
    unsigned long control = 0;
    asm volatile("mrs %0, fpcr\n orr %0, %0, #(1 << 24)\n msr fpcr, %0" : "=r"(control));  // FZ.
#endif
  }
  ~OddFloatMode() { std::fesetenv(&saved_); }
  OddFloatMode(const OddFloatMode&) = delete;
  OddFloatMode& operator=(const OddFloatMode&) = delete;

 private:
  std::fenv_t saved_{};
};

inline bool flushes_denormals() {
  const volatile float smallest_normal = 0x1p-126F;
  const volatile float half = smallest_normal / 2;
  return half == 0;
}

inline bool rounds_upward() {
  const volatile float one = 1;
  const volatile float sum = one + 0x1p-30F;
  return sum > 1;
}

}  // namespace warpsmith::test

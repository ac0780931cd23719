#include "sass/emulator/checks.h"

#include <algorithm>

#include "core/fail.h"
#include "sass/emulator/errors.h"

namespace warpsmith::emulator {

Check check_named(std::string_view name) {
  const auto* const found = std::ranges::find(kCheckNames, name);
  if (found == kCheckNames.end()) {
    fail(errors::kBadCheckOption, "there is no check named '{}'; the checks are {}", name, join(kCheckNames));
  }
  return static_cast<Check>(found - kCheckNames.begin());
}

}  // namespace warpsmith::emulator

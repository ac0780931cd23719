#include "sass/emulator/mbarrier.h"

#include "core/format.h"

namespace warpsmith::emulator {

std::string Mbarrier::describe() const {
  std::string text = strf("its phase {} ", phase);
  if (pending != 0 || bytes == 0) {
    text +=
        strf("lacks {} of its {} arrival{}{}", pending, expected, expected == 1 ? "" : "s", bytes != 0 ? ", and " : "");
  }
  if (bytes > 0) text += strf("lacks {} bytes that it expects", bytes);
  if (bytes < 0) text += strf("has {} bytes more than it expects", -bytes);
  return text;
}

}  // namespace warpsmith::emulator

#include "lazy/spares.h"

namespace warpsmith::lazy {

Spares::Shelf Spares::shelves_[];

}  // namespace warpsmith::lazy

// Moves leaves to a copy of what they read, so that the memory can be written and their values stay.
#pragma once

#include "lazy/evaluator.h"

namespace warpsmith::lazy {

// The copy is dense, but for axes that repeat their elements.
void take_snapshot(Evaluator& evaluator, const NodePtr& leaf, const Venue& venue);

// Afterwards no leaf of the buffer reads the region. It costs no more than reading those leaves once.
void move_readers(Evaluator& evaluator, Buffer& buffer, const Region& region, const Venue& venue);

}  // namespace warpsmith::lazy

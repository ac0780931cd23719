// The GPU's kernel for each algorithm. The loop has a call of it.
#pragma once

#include "core/fail.h"
#include "kernels/shapes.h"

namespace warpsmith::kernels {

LoopProgram build_call(const numeric::Scan& scan, const ops::Loop& loop, const sass::Target& target,
                       std::string_view name, Coarsening coarsening);
LoopProgram build_call(const numeric::Sort& sort, const ops::Loop& loop, const sass::Target& target,
                       std::string_view name, Coarsening coarsening);
LoopProgram build_call(const numeric::Search& search, const ops::Loop& loop, const sass::Target& target,
                       std::string_view name, Coarsening coarsening);
LoopProgram build_call(const numeric::Scatter& scatter, const ops::Loop& loop, const sass::Target& target,
                       std::string_view name, Coarsening coarsening);
LoopProgram build_call(const numeric::Compress& compress, const ops::Loop& loop, const sass::Target& target,
                       std::string_view name, Coarsening coarsening);
LoopProgram build_call(const numeric::Attention& attention, const ops::Loop& loop, const sass::Target& target,
                       std::string_view name, Coarsening coarsening);
LoopProgram build_call(const numeric::Philox& philox, const ops::Loop& loop, const sass::Target& target,
                       std::string_view name, Coarsening coarsening);

// `lower` leaves only its written-out form.
inline LoopProgram build_call(const numeric::Pool& /*pool*/, const ops::Loop& /*loop*/, const sass::Target& /*target*/,
                              std::string_view /*name*/, Coarsening /*coarsening*/) {
  WS_UNREACHABLE();
}

}  // namespace warpsmith::kernels

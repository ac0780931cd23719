// Warpsmith's C++ interface for tensor programs: write or build one, run it, compile it, and read and write its files.
// <warpsmith/sass.h> has the tools for machine code. docs/reference/cpp.md is the manual for both.
#pragma once

#include "core/error.h"
#include "core/tensor.h"
#include "extras/slots.h"
#include "extras/tile8.h"
#include "io/npy.h"
#include "io/safetensors.h"
#include "language/analysis.h"
#include "language/fold.h"
#include "language/functions.h"
#include "language/parser.h"
#include "npz/npz.h"
#include "ops/graph/typed_graph.h"
#include "runtime/program.h"

// Warpsmith's C++ interface for machine code: instructions, cubins, listings, the checker, the emulator, the kernel
// builder, PTX and the Alpha programs.
#pragma once

#include "alpha/argmax.h"
#include "alpha/gather.h"
#include "alpha/reduction.h"
#include "core/error.h"
#include "core/file.h"
#include "sass/check/check.h"
#include "sass/codegen/builder/builder.h"
#include "sass/codegen/builder/tensor.h"
#include "sass/codegen/ptx/ptx.h"
#include "sass/cubin/cubin.h"
#include "sass/cubin/module.h"
#include "sass/emulator/emulator.h"
#include "sass/emulator/loaded_module.h"
#include "sass/emulator/tensor_map.h"
#include "sass/isa/encoding.h"
#include "sass/isa/syntax.h"
#include "sass/listing/listing.h"
#include "sass/listing/picture/picture.h"

// Warpsmith's C++ interface for language models: load GPT-2 or a Llama model, and continue a text.
#pragma once

#include "core/error.h"
#include "lm/model.h"

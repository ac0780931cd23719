#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// A tokenizer.json file is damaged or contradicts itself.
inline constexpr ErrorCode kBadTokenizer{"WS-TOKEN-001"};
// A tokenizer.json file describes something other than byte-level BPE, or uses a step that Warpsmith lacks.
inline constexpr ErrorCode kUnsupportedTokenizer{"WS-TOKEN-002"};
// The text to tokenize is not UTF-8.
inline constexpr ErrorCode kTextNotUtf8{"WS-TOKEN-003"};

}  // namespace warpsmith::errors

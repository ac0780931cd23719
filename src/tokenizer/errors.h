#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// A tokenizer's file is damaged or contradicts itself.
inline constexpr ErrorCode kBadTokenizer{"WS-TOKEN-001"};
// A tokenizer's file describes something other than byte-level BPE, or uses a step or setting that Warpsmith lacks.
inline constexpr ErrorCode kUnsupportedTokenizer{"WS-TOKEN-002"};
// The text to tokenize is not UTF-8.
inline constexpr ErrorCode kTextNotUtf8{"WS-TOKEN-003"};
// The tokenizer's pattern needs a Unicode property that Warpsmith does not know for a character of the text.
inline constexpr ErrorCode kUncertainCharacter{"WS-TOKEN-004"};

}  // namespace warpsmith::errors

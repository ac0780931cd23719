#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// A model is not a folder, is not in the Hugging Face cache, and could not be fetched.
inline constexpr ErrorCode kModelNotFound{"WS-MODEL-001"};
// A model lacks one of its files, such as its tokenizer or a shard of its weights.
inline constexpr ErrorCode kModelFileMissing{"WS-MODEL-002"};
// A model's JSON file is damaged, or has a missing or invalid setting.
inline constexpr ErrorCode kBadModelConfig{"WS-MODEL-003"};
// A model is of a family, or uses a feature, that Warpsmith does not run.
inline constexpr ErrorCode kUnsupportedModel{"WS-MODEL-004"};
// A model's weights lack a tensor, hold two versions of it, or differ from what its configuration implies.
inline constexpr ErrorCode kBadModelWeights{"WS-MODEL-005"};
// A prompt is empty or has a token outside the vocabulary, or a token count is negative.
inline constexpr ErrorCode kBadPrompt{"WS-MODEL-006"};
// A prompt and the tokens asked for do not fit in the model's context.
inline constexpr ErrorCode kPastContext{"WS-MODEL-007"};
// A model's logits became NaN, so there is no next token to choose.
inline constexpr ErrorCode kNanLogits{"WS-MODEL-008"};

}  // namespace warpsmith::errors

// How a call on the emulated device fails.
#pragma once

#include <string>
#include <utility>

#include "core/format.h"

namespace warpsmith::exec {

// The numbers of cudaError_t. CUresult has the same, but for those from 9 to 98, which are the runtime's alone.
enum class Status : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kInvalidConfiguration = 9,
  kInvalidPitch = 12,
  kInvalidSymbol = 13,
  kInvalidDirection = 21,
  kMissingConfiguration = 52,
  kInvalidFunction = 98,
  kInvalidDevice = 101,
  kInvalidImage = 200,
  kInvalidContext = 201,
  kNoCodeForGpu = 209,
  kUnsupportedLimit = 215,
  kFileNotFound = 301,
  kInvalidHandle = 400,
  kIllegalState = 401,
  kNotFound = 500,
  kNotReady = 600,
  kOutOfResources = 701,
  kAlreadyRegistered = 712,
  kNotRegistered = 713,
  kCooperativeTooLarge = 720,
  kNotPermitted = 800,
  kCaptureUnsupported = 900,
  kCaptureInvalidated = 901,
  kCaptureMerge = 902,
  kCaptureUnmatched = 903,
  kCaptureUnjoined = 904,
  kCaptureImplicit = 906,
  kCapturedEvent = 907,
  kCaptureWrongThread = 908,
  kGraphUpdateFailed = 910,
  kInvalidClusterSize = 912,
};

constexpr Status for_driver(Status status) {
  if (status == Status::kInvalidFunction) return Status::kInvalidHandle;
  return status >= Status::kInvalidConfiguration && status < Status::kInvalidFunction ? Status::kInvalidValue : status;
}

// Thrown by a call that CUDA would fail with this status.
struct Refusal {
  Status status = Status::kInvalidValue;
  std::string reason;

  // A sound program may ask for too much memory, and go on when it is refused. None frees a pointer twice.
  bool is_misuse = false;
};

template <typename... Values>
[[noreturn]] void refuse(Status status, fmt::format_string<Values...> pattern, Values&&... values) {
  throw Refusal{status, strf(pattern, std::forward<Values>(values)...)};
}

template <typename... Values>
[[noreturn]] void misuse(Status status, fmt::format_string<Values...> pattern, Values&&... values) {
  throw Refusal{status, strf(pattern, std::forward<Values>(values)...), true};
}

}  // namespace warpsmith::exec

// Assertions that every layer's tests share.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <string_view>

#include "core/error.h"
#include "core/tensor.h"

namespace warpsmith::test {

// Succeeds if `action` throws an Error with this code whose message contains each of `mentions`.
testing::AssertionResult fails_with(const std::function<void()>& action, std::string_view code,
                                    std::initializer_list<std::string_view> mentions = {});

// On failure, names the first element that differs.
testing::AssertionResult has_bits_of(const Tensor& actual, const Tensor& expected);

}  // namespace warpsmith::test

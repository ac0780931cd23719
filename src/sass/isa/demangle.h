// The names of kernels as their authors wrote them. A name that is not mangled is given back as it is.
#pragma once

#include <string>
#include <string_view>

namespace warpsmith::sass {

// "ns::scale<float>(float*)" for the mangling of `void ns::scale<float>(float*)`. A name that is too intricate to
// demangle safely, as CUTLASS's are, is given in outline: "ns::scale<...>".
std::string demangle(std::string_view name);

// "ns::scale<float>", without the parameters.
std::string plain_name(std::string_view name);

// The same for a report, with "<...>" in place of template arguments that would fill a line.
std::string brief_name(std::string_view name);

// "ns::scale<float>(float*) [_ZN2ns5scaleIfEEvPT_]", which tells any two apart.
std::string both_names(std::string_view name);

}  // namespace warpsmith::sass

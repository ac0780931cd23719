// A source line as the commands' JSON gives it.
#pragma once

#include <optional>

#include "cli/output.h"
#include "sass/isa/source.h"

namespace warpsmith::cli {

// Both are null where there is no line.
inline void add_source(Json& json, const std::optional<sass::SourceLine>& line, const char* file_key = "file",
                       const char* line_key = "line") {
  json[file_key] = line ? Json(line->file->path) : Json();
  json[line_key] = line ? Json(line->number) : Json();
}

}  // namespace warpsmith::cli

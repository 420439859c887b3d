#pragma once

#include <vector>

#include "common/error.h"
#include "common/file.h"

namespace scanstain {

/// A UTF-8 file's lines, without a byte order mark or any system's line ends.
inline std::vector<std::string> read_lines(const Path& path, size_t most_bytes) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::string contents = read_small_file(path, most_bytes);
  if (contents.contains('\0')) throw Error(path.string(), " is not UTF-8 text; save it as that");
  std::vector<std::string> lines;
  for (size_t start = contents.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0; start < contents.size();) {
    const size_t end = std::min(contents.find_first_of("\r\n", start), contents.size());
    lines.push_back(contents.substr(start, end - start));
    start = end + (contents.compare(end, 2, "\r\n") == 0 ? 2 : 1);
  }
  return lines;
}

}  // namespace scanstain

#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace scanstain {

/// Joins its arguments as a stream prints them.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

/// The project's one way to fail. The message is for the user: it names the cause and, if there is one, the remedy.
class Error : public std::runtime_error {
 public:
  template <class... Parts>
  explicit Error(const Parts&... parts) : std::runtime_error(text(parts...)) {}
};

}  // namespace scanstain

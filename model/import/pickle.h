#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace scanstain {

/// One of a pickle's objects as plain data. Nothing is imported or called: a call is only recorded.
struct Pickled {
  enum class Kind {
    kNone,
    kInteger,
    kText,
    kGlobal,  ///< `text` is the module and the name, with a newline between them.
    kTuple,
    kStored,  ///< A persistent id, which is the one item.
    kCall,    ///< The items are the callable and its arguments.
  };
  Kind kind = Kind::kNone;
  int64_t integer = 0;
  std::string_view text;
  std::vector<size_t> items;
  std::vector<std::pair<size_t, size_t>> entries;  ///< Keys and values, of a dictionary or of what a call gave.
};

/// Objects refer to each other by their indices here, and their text stays in the bytes.
struct Pickle {
  std::vector<Pickled> objects;
  size_t root;

  /// These throw unless the object is of that kind, and has that item.
  const Pickled& at(size_t index, Pickled::Kind kind) const;
  const Pickled& item(const Pickled& parent, size_t position, Pickled::Kind kind) const;
};

/// Reads the part of Python's pickle protocol 2 that a PyTorch state dictionary uses. Throws on anything else.
Pickle parse_pickle(std::string_view bytes);

}  // namespace scanstain

#pragma once

#include <string>
#include <vector>

#include "common/file.h"

namespace scanstain {

/// Some columns of a table that a person may have saved from a spreadsheet. Its separator is a comma, a semicolon or
/// a tab. Letter case, spaces and quotes in the header, blank rows, and rows above the header do not matter.
class TextTable {
 public:
  /// Throws unless one row names all of `columns`.
  TextTable(const Path& path, std::vector<std::string> columns);

  /// All that the header has.
  const std::vector<std::string>& headings() const { return headings_; }
  int row_count() const { return static_cast<int>(rows_.size()); }
  /// `column` counts within `columns`.
  const std::string& cell(int row, int column) const { return rows_[row].cells[column]; }
  /// With a decimal point or comma. Throws if it is no finite number, or if the table leaves in doubt whether its mark
  /// is for thousands.
  double number(int row, int column) const;

 private:
  struct Row {
    int line;
    std::vector<std::string> cells;
  };

  Path path_;
  std::vector<std::string> columns_, headings_;
  std::vector<Row> rows_;
  bool has_decimal_point_ = false, has_decimal_comma_ = false;  // beyond doubt, in some cell
  bool is_semicolon_separated_ = false;
};

}  // namespace scanstain

#pragma once

#include <vector>

#include "io/html.h"

namespace scanstain {

std::string fixed(double value, int decimals);
/// A whole number with commas between thousands.
std::string grouped(double value);
std::string gigabytes(uint64_t bytes);
/// Rounded to seconds, minutes or hours.
std::string duration_text(double seconds);

}  // namespace scanstain

/// The parts of the product's self-contained pages. They escape what they are given, except where it says markup.
namespace scanstain::html {

/// The head, the title and a first line. With `refresh_s`, an open page reloads itself.
std::string start(const std::string& title, const std::string& first_line, int refresh_s = 0);
std::string notice(const std::string& message);
/// All three are markup.
std::string count_card(const char* label, const std::string& value, const std::string& detail);
/// `description` and `caption` are markup.
std::string figure(const Image<Rgb>& picture, const char* description, const std::string& caption);
/// Names and their values.
std::string table(const std::string& heading, const std::vector<std::pair<std::string, std::string>>& rows);
/// The first row heads the columns.
std::string grid(const std::string& heading, const std::vector<std::vector<std::string>>& rows);
/// Bars of equal width, over an axis from 0 to 1.
std::string histogram(const std::string& caption, const std::vector<int>& counts);
/// A line through points in order of x, on axes that run from 0 to `last_x` and over the points' range.
std::string chart(const std::string& caption, const std::vector<std::pair<double, double>>& points, double last_x);

}  // namespace scanstain::html

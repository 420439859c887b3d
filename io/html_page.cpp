#include "io/html_page.h"

#include <iomanip>

#include "common/error.h"

namespace scanstain {

std::string fixed(double value, int decimals) { return text(std::fixed, std::setprecision(decimals), value); }

std::string gigabytes(uint64_t bytes) { return fixed(static_cast<double>(bytes) / 1e9, 1) + " GB"; }

std::string duration_text(double seconds) {
  return seconds < 100    ? fixed(seconds, 0) + " s"
         : seconds < 6000 ? fixed(seconds / 60, 0) + " min"
                          : fixed(seconds / 3600, 1) + " h";
}

std::string grouped(double value) {
  std::string digits = fixed(value, 0);
  for (auto position = std::ssize(digits) - 3; position > 0; position -= 3) digits.insert(position, ",");
  return digits;
}

}  // namespace scanstain

namespace scanstain::html {
namespace {

constexpr const char* kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body{font:16px/1.45 system-ui,sans-serif;color:#1c2330;max-width:1180px;margin:2rem auto;padding:0 1rem}
h1{font-size:1.6rem;margin:0;overflow-wrap:anywhere}h2{font-size:1.15rem;margin:2rem 0 .6rem}
p{margin:.3rem 0;color:#4a5568}.notice{background:#fff4d6;border-left:4px solid #e09b00;padding:.5rem .8rem;color:#1c2330}
.row{display:flex;flex-wrap:wrap;gap:1rem;margin-top:1rem}.row>*{flex:1 1 260px;margin:0;min-width:0}
.row>.count{flex-basis:170px;background:#f1f4f8;border-radius:8px;padding:.7rem 1rem}.count b{display:block;font-size:1.7rem}
img{width:100%;max-height:85vh;object-fit:contain;display:block;background:#000}
small,figcaption{color:#4a5568;font-size:.88rem}figcaption{margin-top:.3rem}
i{display:inline-block;width:.8em;height:.8em;margin:0 .25em 0 .5em}i.ramp{width:9em;margin:0 .4em}
table{border-collapse:collapse;width:100%}th,td{text-align:left;vertical-align:top;padding:.3rem .8rem .3rem 0;
border-top:1px solid #e2e8f0;overflow-wrap:anywhere}th{width:11rem}
.grid th{width:auto}.grid tr>*+*{text-align:right;font-variant-numeric:tabular-nums}
.strip{flex-wrap:nowrap;gap:.4rem}.strip>*{flex-basis:0}svg{width:100%;font-size:12px}
</style>
)";

constexpr double kLeft = 66, kRight = 354, kTop = 8, kBottom = 178;

/// Axes around `marks`, which is markup.
std::string plot(const std::string& caption, double low, double span, const std::string& last_x,
                 const std::string& marks) {
  std::string markup =
      text(R"(<figure><svg viewBox="0 0 360 200" role="img" aria-label=")", escape_html(caption), "\">");
  const auto label = [&](double x, double y, const std::string& words) {
    markup += text(R"(<text fill="#4a5568" text-anchor="end" x=")", x, R"(" y=")", y, "\">", words, "</text>");
  };
  for (const double share : {0.0, 0.5, 1.0}) {
    const double y = kBottom + share * (kTop - kBottom);
    markup += text(R"(<path stroke="#e2e8f0" d="M)", kLeft, ' ', y, 'H', kRight, "\"/>");
    label(kLeft - 4, y + 4, text(std::setprecision(3), low + share * span));
  }
  label(kLeft + 6, kBottom + 18, "0");
  label(kRight, kBottom + 18, last_x);
  return text(markup, marks, "</svg><figcaption>", escape_html(caption), "</figcaption></figure>\n");
}

}  // namespace

std::string start(const std::string& title, const std::string& first_line, int refresh_s) {
  return text(kHead, refresh_s > 0 ? text(R"(<meta http-equiv="refresh" content=")", refresh_s, "\">") : "", "<title>",
              escape_html(title), " – scanstain</title>\n<h1>", escape_html(title), "</h1>\n<p>",
              escape_html(first_line), " For research use only.</p>\n");
}

std::string notice(const std::string& message) { return text(R"(<p class="notice">)", escape_html(message), "</p>\n"); }

std::string count_card(const char* label, const std::string& value, const std::string& detail) {
  return text(R"(<div class="count">)", label, "<b>", value, "</b><small>", detail, "</small></div>\n");
}

std::string figure(const Image<Rgb>& picture, const char* description, const std::string& caption) {
  return text(R"(<figure><img alt=")", description, R"(" src=")", png_data_url(picture), R"("><figcaption>)",
              description, ". ", caption, "</figcaption></figure>\n");
}

std::string table(const std::string& heading, const std::vector<std::pair<std::string, std::string>>& rows) {
  std::string markup = "<h2>" + escape_html(heading) + "</h2><table>\n";
  for (const auto& [name, value] : rows)
    markup += text("<tr><th>", escape_html(name), "</th><td>", escape_html(value), "</td></tr>\n");
  return markup + "</table>\n";
}

std::string grid(const std::string& heading, const std::vector<std::vector<std::string>>& rows) {
  std::string markup = "<h2>" + escape_html(heading) + "</h2><table class=\"grid\">\n";
  for (const std::vector<std::string>& row : rows) {
    const char* tag = &row == &rows.front() ? "th>" : "td>";
    markup += "<tr>";
    for (const std::string& cell : row) markup += text('<', tag, escape_html(cell), "</", tag);
    markup += "</tr>\n";
  }
  return markup + "</table>\n";
}

std::string histogram(const std::string& caption, const std::vector<int>& counts) {
  const double top = round_up(std::max(1, *std::max_element(counts.begin(), counts.end())), 2);
  const double width = (kRight - kLeft) / static_cast<double>(counts.size());
  std::string bars;
  for (int i = 0; i < std::ssize(counts); ++i)
    bars += text('M', fixed(kLeft + i * width, 1), ' ', kBottom, 'v', fixed(counts[i] / top * (kTop - kBottom), 1), 'h',
                 fixed(width - 1, 1), 'V', kBottom, 'z');
  return plot(caption, 0, top, "1", R"(<path fill="#2b6cb0" d=")" + bars + "\"/>");
}

std::string chart(const std::string& caption, const std::vector<std::pair<double, double>>& points, double last_x) {
  if (points.empty()) return {};
  double low = points.front().second, high = low;
  for (const auto& [x, y] : points) low = std::min(low, y), high = std::max(high, y);
  const double span = high > low ? high - low : 1;
  std::string line = R"(<polyline fill="none" stroke="#2b6cb0" stroke-width="1.5" points=")";
  for (const auto& [x, y] : points)
    line += text(fixed(kLeft + x / last_x * (kRight - kLeft), 1), ',',
                 fixed(kBottom + (y - low) / span * (kTop - kBottom), 1), ' ');
  return plot(caption, low, span, grouped(last_x) + " steps", line + "\"/>");
}

}  // namespace scanstain::html

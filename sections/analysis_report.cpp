#include <numeric>

#include "io/html_page.h"
#include "sections/analysis_pictures.h"

namespace scanstain {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string key(Rgb colour, const std::string& label) {
  return text(R"(<i style="background:rgb()", +colour[0], ',', +colour[1], ',', +colour[2], R"x()"></i>)x",
              escape_html(label));
}

std::string figure_or_dash(const Json& value, int decimals) {
  return value.is_number() && std::isfinite(value.get<double>()) ? fixed(value, decimals) : "–";
}

std::string matches_part(const Analysis& analysis) {
  std::string markup = text("<h2>Matches</h2><p>The sections are turned as the first one lies.",
                            key(kMatchedColour, "Followed through every section"),
                            key(kUnmatchedColour, "Not followed"), R"(</p><div class="row">)");
  for (size_t section = 0; section < analysis.stack.size(); ++section) {
    const PlacedSection& placed = analysis.stack[section];
    std::vector<std::optional<Rgb>> colours(placed.structures.size(), kUnmatchedColour);
    for (const Chain& chain : analysis.chains) colours[chain[section]] = kMatchedColour;
    markup +=
        html::figure(section_map(analysis, section, colours), ("Section " + section_letter(section)).c_str(),
                     text(escape_html(placed.section->name), ", with ", placed.structures.size(), " structures."));
  }
  const std::array measures{"sensitivity", "precision", "specificity", "npv"};
  Rows rows{{"Sections", "Turned by", "Credibility", "Pairs"}};
  if (analysis.against_truth) rows[0].insert(rows[0].end(), {"Sensitivity", "Precision", "Specificity", "NPV"});
  const Json sections = analysis_summary(analysis)["sections"];
  for (size_t i = 0; i < analysis.registrations.size(); ++i) {
    const Affine& map = analysis.registrations[i].map;
    const Json& step = sections[i]["to_next"];
    rows.push_back({section_letter(i) + " to " + section_letter(i + 1),
                    text(round_int(map.degrees()), "°", map.is_mirrored() ? ", mirrored" : ""),
                    figure_or_dash(step["credibility"], 1), grouped(step["pairs"])});
    if (analysis.against_truth)
      for (const char* measure : measures) rows.back().push_back(figure_or_dash(step["against_truth"][measure], 3));
  }
  return markup + "</div>\n" + html::grid("From section to section", rows);
}

/// As in the paper: the two highest, the one nearest the middle of the scale, and the two lowest.
std::vector<size_t> gallery_rows(const std::vector<double>& scores) {
  constexpr size_t kShown = 5;
  std::vector<size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return scores[a] > scores[b]; });
  if (order.size() <= kShown) return order;
  const auto middle = std::min_element(order.begin() + 2, order.end() - 2, [&](size_t a, size_t b) {
    return std::abs(scores[a] - 0.5) < std::abs(scores[b] - 0.5);
  });
  return {order[0], order[1], *middle, order.end()[-2], order.back()};
}

std::string gallery_part(const Analysis& analysis) {
  const Panel& panel = analysis.panel;
  std::string markup = text("<h2>Gallery</h2><p>Squares of ", analysis.neighbourhood_um, " µm, laid centre on centre.");
  for (size_t marker = 0; marker < panel.names.size(); ++marker)
    markup += key(marker_colour(marker), panel.names[marker]);
  markup += "</p>\n";
  for (const size_t row : gallery_rows(analysis.ranking.scores)) {
    const Neighbourhood around(analysis.stack, analysis.chains[row], analysis.neighbourhood_um);
    markup += R"(<div class="row strip">)";
    for (size_t section = 0; section < analysis.stack.size(); ++section)
      markup += html::figure(neighbourhood_picture(around, section),
                             text("Match ", row + 1, " on ", section_letter(section)).c_str(), "");
    if (!panel.names.empty())
      markup += html::figure(superimposed_cells(around, panel), "All cells",
                             "<b>Score " + figure_or_dash(analysis.ranking.scores[row], 3) + "</b>");
    markup += "</div>\n";
  }
  return markup;
}

std::string score_part(const Analysis& analysis) {
  constexpr int kBars = 20;
  const Ranking& ranking = analysis.ranking;
  std::vector<int> counts(kBars);
  std::vector<std::optional<Rgb>> colours(analysis.stack.front().structures.size());
  for (size_t row = 0; row < ranking.scores.size(); ++row) {
    ++counts[std::min(kBars - 1, floor_int(ranking.scores[row] * kBars))];
    colours[analysis.chains[row].front()] = score_colour(ranking.scores[row]);
  }
  Rows loadings{{"Feature", "Loading"}};
  for (size_t i = 0; i < ranking.loadings.size(); ++i)
    loadings.push_back({analysis.features.columns[i], fixed(ranking.loadings[i], 2)});
  return text(
      "<h2>Score</h2><p>The first principal component, from 0 to 1, with more cells scoring higher. It explains ",
      fixed(100 * ranking.explained_share, 0), "% of the features' variance, and ranks within this stack only.</p>",
      R"(<div class="row">)",
      html::figure(section_map(analysis, 0, colours), "Scores on section a",
                   key(score_colour(0), "0") + key(score_colour(0.5), "0.5") + key(score_colour(1), "1")),
      html::histogram("Structures by their score", counts), "</div>\n", html::grid("What the score weighs", loadings));
}

}  // namespace

std::string analysis_report(const Analysis& analysis) {
  std::string page = html::start("Consecutive sections",
                                 text(analysis.chains.size(), " structure(s) followed through ", analysis.stack.size(),
                                      " sections, with ", analysis.features.columns.size(), " features each."));
  for (const std::string& notice : analysis.notices) page += html::notice(notice);
  page += matches_part(analysis);
  if (!analysis.chains.empty()) page += gallery_part(analysis);
  if (!std::isnan(analysis.ranking.explained_share)) page += score_part(analysis);
  return page + "</html>\n";
}

}  // namespace scanstain

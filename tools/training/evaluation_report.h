#pragma once

#include "tools/training/evaluation.h"

// An evaluation for people and for programs.
namespace scanstain {

constexpr int kEvaluationFormatVersion = 1;

/// A heading row, and then each figure for CD3 and for CD8.
std::vector<std::vector<std::string>> figure_rows(const Evaluation& evaluation);
/// The same figures as sentences.
ModelCard card_entries(const Evaluation& evaluation);
std::string replacement_sentence(const Replacements& replacements);

std::string evaluation_json(const Model& model, const Evaluation& evaluation);

/// Parts of a page.
std::string samples_section(const std::string& heading, const std::vector<StainSample>& samples);
std::string evaluation_sections(const Evaluation& evaluation);
std::string evaluation_page(const Model& model, const Evaluation& evaluation);

}  // namespace scanstain

#include "model/import/paper_generator.h"

#include <regex>

#include "common/error.h"
#include "model/architectures.h"
#include "model/import/torch_file.h"

namespace scanstain {
namespace {

/// From names like encoders.'real_A'=>'latent_A'.3.1.weight, where 3 is the block and 1 the layer within it. A is the
/// nuclear stain, B is CD3 and C is CD8.
std::string own_name(const std::string& name) {
  constexpr size_t kLongestName = 200;
  static const std::regex form(R"((?:module\.)?(en|de)coders\.(.+)=>(.+)\.(\d)\.(\d)\.(\w+))");
  std::smatch parts;
  if (name.size() > kLongestName || !std::regex_match(name, parts, form))
    throw Error("its array '", name.substr(0, kLongestName),
                "' is not part of a generator; choose a file named like *_net_G.pth");
  const bool encodes = parts[1] == "en";
  const bool is_first = parts.str(encodes ? 2 : 3).contains(encodes ? "real_A" : "fake_B");
  return text(encodes ? 'e' : 'd', is_first ? 1 : 2, '.', parts[4], parts[5] == "2" ? ".norm." : ".conv.", parts[6]);
}

Model convert(Arrays&& stored) {
  Arrays weights;
  for (auto& [name, array] : stored)
    if (!weights.emplace(own_name(name), std::move(array)).second)
      throw Error("it has more encoders or decoders than any of the paper's generators");
  const auto first = weights.find("e1.0.conv.weight");
  if (first == weights.end() || first->second.dimensions.size() != 4)
    throw Error("it has no encoder for the nuclear stain");
  const int filters = first->second.dimensions[0];
  if (filters > 128) throw Error("it has more than 128 filters");
  const Layout layout = weights.contains("e2.0.conv.weight")   ? Layout::kMutual
                        : weights.contains("d2.0.conv.weight") ? Layout::kShared
                                                               : Layout::kSingle;
  const Norm norm = weights.contains("e1.1.norm.running_mean") ? Norm::kBatch : Norm::kInstance;
  Model model;
  model.network = {hoechstgan_generator(layout, norm, filters), std::move(weights)};
  model.network.validate();
  model.pixel_size_um = kPaperPixelUm;
  model.range_rule = RangeRule::kFromMean;
  model.card = {{"Purpose", text(layout == Layout::kSingle ? "Predicts one stain" : "Predicts CD3 and CD8",
                                 " from a nuclear stain. For research use only.")},
                {"Network", text("HoechstGAN's ",
                                 layout == Layout::kMutual   ? "mutual"
                                 : layout == Layout::kShared ? "shared"
                                                             : "single",
                                 " generator with ", filters, " filters and ",
                                 norm == Norm::kBatch ? "batch" : "instance", " norm.")},
                {"Thresholds",
                 "Not fitted, so its counts are not calibrated. To fit them: scanstain train SLIDES --from THIS.model "
                 "--steps 0 -o fitted.model"},
                {"Not shown", "Nothing is known of its data or its results."}};
  return model;
}

}  // namespace

Model import_paper_generator(const Path& path) {
  const File readable(path, File::Mode::kRead);
  try {
    Model model = convert(read_torch_file(path));
    model.card.emplace_back("Imported from", path.filename());
    return model;
  } catch (const Error& error) {
    throw Error("cannot import ", path.string(), ": ", error.what());
  }
}

}  // namespace scanstain

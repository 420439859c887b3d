#include <atomic>
#include <iostream>
#include <numeric>

#include "common/json.h"
#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"

namespace scanstain {
namespace {

struct InfoArguments {
  Path input;
  bool json = false, sums = false;
};

uint64_t channel_sum(const Slide& slide, int channel, ThreadPool& pool) {
  const Rect bounds = slide.info().bounds();
  std::atomic<uint64_t> sum = 0;
  pool.run(bounds.tile_count(WorkingImage::kBlockPx), [&](int index, int) {
    const Image16 block = slide.read(channel, bounds.tile(index, WorkingImage::kBlockPx));
    sum += std::accumulate(block.pixels.begin(), block.pixels.end(), uint64_t{0});
  });
  return sum;
}

void show_info(const InfoArguments& arguments) {
  const auto slide = open_slide(arguments.input);
  const SlideInfo& info = slide->info();
  ThreadPool pool(available_cores());
  Json channels = Json::array();
  std::string lines = text(info.width, " x ", info.height, " pixels, ", info.bits, " bits, ",
                           info.pixel_size_um ? text(*info.pixel_size_um, " um a pixel") : "no pixel size",
                           info.synthetic ? ", synthetic\n" : "\n");
  for (int i = 0; i < std::ssize(info.channel_names); ++i) {
    const std::string& name = info.channel_names[i];
    channels.push_back({{"name", name.empty() ? Json() : Json(name)}});
    if (arguments.sums) channels.back()["sum"] = channel_sum(*slide, i, pool);
    lines += text("channel ", i, ": ", name.empty() ? "(unnamed)" : printable(name),
                  arguments.sums ? text(", sum ", channels.back()["sum"]) : "", '\n');
  }
  for (const std::string& notice : info.notices) lines += notice + '\n';
  const Json json{{"width", info.width},    {"height", info.height},
                  {"bits", info.bits},      {"pixel_size_um", info.pixel_size_um ? Json(*info.pixel_size_um) : Json()},
                  {"channels", channels},   {"synthetic", info.synthetic},
                  {"notices", info.notices}};
  std::cout << (arguments.json ? json_text(json) + '\n' : lines);
}

}  // namespace

void add_info_command(CLI::App& app) {
  const auto arguments = std::make_shared<InfoArguments>();
  CLI::App& command = *app.add_subcommand("info", "Show a slide's size, pixel size and channels");
  command.footer("Example: scanstain info slide.ome.tif --json");
  command.add_option("INPUT", arguments->input, "A slide")->required();
  command.add_flag("--json", arguments->json, "Print JSON");
  command.add_flag("--sums", arguments->sums, "Read every pixel, and give each channel's sum");
  command.callback([arguments] { show_info(*arguments); });
}

}  // namespace scanstain

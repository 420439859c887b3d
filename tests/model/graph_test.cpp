#include "common/image.h"
#include "model/architectures.h"
#include "model/arena.h"
#include "model/cpu/cpu_backend.h"
#include "tests/support/plain_network.h"
#include "tests/support/testing.h"

namespace scanstain::testing {

TEST_CASE("the networks have the paper's sizes", "[model]") {
  const auto generator = [](Layout layout, Norm norm) {
    return count_parameters(hoechstgan_generator(layout, norm, 64));
  };
  const auto discriminator = [](int inputs) { return count_parameters(patchgan(inputs, Norm::kBatch, 64)); };
  CHECK(generator(Layout::kMutual, Norm::kBatch) + discriminator(3) == 216'183'747);
  CHECK(generator(Layout::kMutual, Norm::kBatch) + 2 * discriminator(2) == 218'947'332);
  CHECK(generator(Layout::kShared, Norm::kBatch) + discriminator(3) == 92'045'635);
  CHECK(2 * (generator(Layout::kSingle, Norm::kBatch) + discriminator(2)) == 114'344'836);
  CHECK(generator(Layout::kMutual, Norm::kInstance) == 213'406'914);
  CHECK(2e-9 * hoechstgan_generator(Layout::kMutual, Norm::kBatch, 64).multiply_adds(256, 256) ==
        Approx(47.4).margin(0.1));
}

TEST_CASE("nothing beyond the halo reaches the core", "[model]") {
  for (const Graph& graph : {compact_stain_unet(), compact_nucleus_unet()}) {
    const int halo = graph.halo_px().value_or(0), margin = halo + 16, side = 2 * margin + 32;
    const Shape shape{1, side, side, 1};
    const Rect core{margin, margin, 32, 32};
    const auto core_with_surroundings = [&](int kept_px, float outside) {
      ImageF input({0, 0, side, side});
      input.pixels = named_noise("halo", shape.elements());
      input = input.cropped(core.grown(kept_px)).cropped(input.rect, outside);
      const Shape out = graph.output_shape(shape);
      ImageF rows({0, 0, out.width * out.channels, out.height});
      rows.pixels = run_on(*make_cpu_backend(Precision::kFloat32), with_formula_weights(graph), shape, input.pixels);
      const Rect kept = core.tiles(graph.output_stride_px());
      return rows.cropped({kept.x * out.channels, kept.y, kept.width * out.channels, kept.height}).pixels;
    };
    CHECK(relative_l2_error(core_with_surroundings(halo, 5), core_with_surroundings(halo, -5)) < 2e-5);
    CHECK(relative_l2_error(core_with_surroundings(halo / 2, 5), core_with_surroundings(halo / 2, -5)) > 1e-3);
  }
  CHECK_FALSE(hoechstgan_generator(Layout::kSingle, Norm::kInstance, 2).halo_px());
}

TEST_CASE("tensors that are alive together never share the arena", "[model]") {
  const Graph graph = hoechstgan_generator(Layout::kMutual, Norm::kBatch, 2);
  Random random(3);
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<size_t> bytes(graph.nodes.size() + 1);
    for (size_t& size : bytes) size = 1 + random.below(100'000);
    const ArenaLayout arena = lay_out_arena(graph, bytes);
    const auto apart = [&](size_t a, size_t b) {
      return arena.offsets_bytes[a] + bytes[a] <= arena.offsets_bytes[b] ||
             arena.offsets_bytes[b] + bytes[b] <= arena.offsets_bytes[a];
    };
    for (size_t reader = 1; reader < bytes.size(); ++reader)
      for (const int source : graph.nodes[reader - 1].sources)
        for (size_t between = source + 1; between <= reader; ++between) REQUIRE(apart(source, between));
  }
}

TEST_CASE("invalid graphs and sizes are refused with the reason", "[model]") {
  const auto changed = [](const auto& change) {
    Graph graph = compact_nucleus_unet();
    change(graph.nodes[3]);
    graph.validate();
  };
  CHECK_THROWS_WITH(changed([](Node& node) { node.sources = {9}; }), MENTIONS("earlier tensors"));
  CHECK_THROWS_WITH(changed([](Node& node) { node.sources = {0, 3}; }), MENTIONS("of one size"));
  CHECK_THROWS_WITH(changed([](Node& node) { node.channels = 1 << 30; }), MENTIONS("channels"));
  CHECK_THROWS_WITH(changed([](Node& node) { node.kernel = 7; }), MENTIONS("4 x 4"));
  CHECK_THROWS_WITH(changed([](Node& node) { node.input_slope = NAN; }), MENTIONS("slope"));
  CHECK_THROWS_WITH(compact_stain_unet().shapes(1, 100, 64), MENTIONS("multiples of 16"));
}

TEST_CASE("NaN fails a comparison", "[model]") {
  const std::vector<float> good{1, 2}, bad{1, NAN};
  CHECK(relative_l2_error(good, good) == 0);
  CHECK(relative_l2_error(bad, good) > 1);
  CHECK(relative_l2_error(bad, bad) > 1);
}

}  // namespace scanstain::testing

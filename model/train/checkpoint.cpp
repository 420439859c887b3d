#include "model/train/checkpoint.h"

#include "common/json.h"
#include "model/sealed_file.h"

namespace scanstain {
namespace {

constexpr SealedFormat kCheckpointFormat{"checkpoint", kCheckpointFormatVersion};

}  // namespace

std::string serialise_checkpoint(Checkpoint checkpoint) {
  const StepCounters& counters = checkpoint.counters.value();
  Json history = Json::array();
  for (const auto& [steps, sums] : checkpoint.state.history)
    history.push_back({steps, sums.discriminator, sums.adversarial, sums.reconstruction});
  const Json state{{"step", checkpoint.state.step},
                   {"generator_updates", counters.generator_updates},
                   {"discriminator_updates", counters.discriminator_updates},
                   {"loss_scale", counters.loss_scale},
                   {"clean_steps", counters.clean_steps},
                   {"black_steps", checkpoint.state.black_steps},
                   {"history", history}};
  return kCheckpointFormat.seal(
      {{{"options", checkpoint.options}, {"data", checkpoint.data}, {"state", json_text(state)}},
       std::move(checkpoint.arrays)});
}

Checkpoint parse_checkpoint(std::string_view bytes) {
  Safetensors file = kCheckpointFormat.open(bytes);
  try {
    const Json state = parse_json(file.metadata["state"]);
    Checkpoint checkpoint{file.metadata["options"],
                          file.metadata["data"],
                          {state.at("step"), {}, state.at("black_steps").get<std::array<int, 2>>()},
                          StepCounters{state.at("generator_updates"), state.at("discriminator_updates"),
                                       state.at("loss_scale"), state.at("clean_steps")},
                          std::move(file.arrays)};
    for (const Json& bin : state.at("history"))
      checkpoint.state.history.push_back({bin.at(0), {bin.at(1), bin.at(2), bin.at(3)}});
    if (checkpoint.state.step < 0) throw Error("its step is negative");
    return checkpoint;
  } catch (const Json::exception& error) {
    throw Error("its description is invalid (", error.what(), ")");
  }
}

}  // namespace scanstain

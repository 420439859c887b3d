#include "firmware-host/slots/model_slots.h"

#include <malloc.h>

#include "io/html_page.h"
#include "io/protocol/framing.h"
#include "model/sealed_file.h"

namespace scanstain {
namespace {

constexpr std::array kKinds{ModelKind::kStain, ModelKind::kNuclei};
constexpr int kMostLoggedRefusalsAMinute = 30;
constexpr const char* kAltered = "it is not the file that was signed: it was altered since, or has another's signature";
/// What a slide takes besides its networks.
constexpr uint64_t kSlideMemoryBytes = 400'000'000;

Json name_of(const Model& model) { return {{"name", model.name}, {"sha256", model.sha256}}; }
Json names_in(const Engine& engine) { return {{"stain", name_of(engine.stain)}, {"nuclei", name_of(engine.nuclei)}}; }

}  // namespace

ModelSlots::ModelSlots(const Path& folder, SlotOptions options, const Device& device, Progress& log)
    : options_(std::move(options)), device_(device), log_(log), store_(folder) {
  ModelPair configured = store_configured();
  std::string damage;
  const SlotTable stored = store_.read_table(damage).value_or(SlotTable{.active = 1});
  table_ = stored;
  ModelPair wanted = stored.slots[stored.active];
  for (const ModelKind kind : kKinds) {
    const bool is_named = !(kind == ModelKind::kStain ? options_.stain : options_.nuclei).empty();
    const bool is_flashed = wanted.of(kind) != table_.configured.of(kind);
    if (!is_flashed || (is_named && configured.of(kind) != table_.configured.of(kind)))
      wanted.of(kind) = configured.of(kind);
  }
  table_.configured = configured;
  start(stored, wanted);
  if (!damage.empty()) problem_ = damage + " The configured models are in use.";
  if (!problem_.empty()) log_.note(problem_);
  log_.note(text("Slot ", slot_name(active_slot_), " is active, with '", active_->stain.name, "' and '",
                 active_->nuclei.name, "'."));
}

/// They are copied, so that an unfinished slide keeps them when the options or the program change.
ModelPair ModelSlots::store_configured() {
  ModelPair pair;
  for (const ModelKind kind : kKinds) {
    const bool stains = kind == ModelKind::kStain;
    const Path& path = stains ? options_.stain : options_.nuclei;
    const std::string bytes = path.empty() ? std::string(starter_model_bytes(kind)) : read_model_bytes(path);
    pair.of(kind) = checked_kind(parse_model(bytes, path), kind, stains ? "--model" : "--nucleus-model").sha256;
    store_.put(pair.of(kind), bytes);
  }
  return pair;
}

void ModelSlots::start(const SlotTable& stored, const ModelPair& wanted) {
  // A fallback is not written down, so that the next start tries the wanted models again.
  const int idle = 1 - stored.active;
  std::shared_ptr<Engine> engine;
  try {
    engine = load(wanted);
  } catch (const std::exception& error) {
    if (wanted == table_.configured) throw;
    problem_ = text("The models of slot ", slot_name(stored.active), " cannot be used: ", error.what(), ". ");
    try {
      active_ = load(stored.slots[idle]);
      problem_ += text("Those of slot ", slot_name(idle), " are in use.");
    } catch (const std::exception&) {
      active_ = load(table_.configured);
      problem_ += "The configured models are in use.";
    }
    active_slot_ = idle;
    return;
  }
  active_slot_ = stored.active;
  if (wanted != stored.slots[stored.active]) {
    switch_to(std::move(engine), {{"action", "configuration"}});
    return;
  }
  if (table_ != stored) store_.write_table(table_, nullptr);
  active_ = std::move(engine);
}

std::shared_ptr<Engine> ModelSlots::load(const ModelPair& pair) {
  std::erase_if(engines_, [](const std::weak_ptr<Engine>& engine) { return engine.expired(); });
  for (const std::weak_ptr<Engine>& loaded : engines_)
    if (std::shared_ptr<Engine> engine = loaded.lock(); engine && engine->pair() == pair) return engine;
  // Memory that stayed in the heap would count against the next flash.
  const auto give_back = [](const Engine* unused) {
    delete unused;
    malloc_trim(0);
  };
  std::shared_ptr<Engine> engine(new Engine(store_.load(pair.stain), store_.load(pair.nuclei), options_.engine, log_),
                                 give_back);
  engines_.push_back(engine);
  return engine;
}

std::shared_ptr<Engine> ModelSlots::active() const {
  const std::lock_guard lock(mutex_);
  return active_;
}

std::shared_ptr<Engine> ModelSlots::engine_for(const ModelPair& pair) {
  const std::lock_guard changing(changing_);
  return load(pair);
}

void ModelSlots::check_memory(uint64_t needed_bytes) const {
  if (const std::optional<uint64_t> free = device_.available_memory_bytes();
      free && *free < needed_bytes + kSlideMemoryBytes)
    throw Error("it does not fit in memory: it needs ", gigabytes(needed_bytes), " and a slide ",
                gigabytes(kSlideMemoryBytes), ", but ", gigabytes(*free),
                " are available; use a smaller model, or fewer --threads or a smaller --batch on the device");
}

std::shared_ptr<Engine> ModelSlots::load_successor(const ModelPair& pair) {
  uint64_t needed_bytes = 0;
  for (const std::string& sha256 : {pair.stain, pair.nuclei})
    needed_bytes += active_->memory_need_bytes(store_.load(sha256));
  check_memory(needed_bytes);
  std::shared_ptr<Engine> engine = load(pair);
  const auto is_on_gpu = [](const Networks& networks) {
    return networks.stain.backend().is_gpu() && networks.nuclei.backend().is_gpu();
  };
  if (is_on_gpu(active_->networks) && !is_on_gpu(engine->networks))
    throw Error("the device's GPU cannot run it, or fails its known-answer test; the service's log has the details");
  return engine;
}

Json ModelSlots::switch_to(std::shared_ptr<Engine> engine, Json change) {
  SlotTable table = table_;
  if (active_) table.slots[active_slot_] = active_->pair();
  table.active = 1 - active_slot_;
  table.slots[table.active] = engine->pair();
  change.update({{"outcome", "switched"}, {"slot", slot_name(table.active)}, {"models", names_in(*engine)}});
  store_.write_table(table, change);
  table_ = table;
  const std::lock_guard lock(mutex_);
  std::swap(active_, engine);
  active_slot_ = table.active;
  problem_.clear();
  return change;
}

void ModelSlots::refuse(Json change, const std::string& reason) {
  change.update({{"outcome", "refused"}, {"reason", reason}});
  std::unique_lock lock(mutex_);
  if (seconds_since(refusals_since_) > 60) std::tie(refusals_since_, refusals_) = std::pair(Clock::now(), 0);
  const bool is_logged = ++refusals_ <= kMostLoggedRefusalsAMinute;
  lock.unlock();
  if (is_logged) {
    log_.note(text("Refused a ", change.at("action").get<std::string>(), ": ", reason));
    store_.log(std::move(change));
  }
  throw Refused(wire::Refusal::MODEL, reason);
}

Json ModelSlots::carry_out(Json change, const std::function<Json(Json&)>& action) {
  const std::unique_lock changing(changing_, std::try_to_lock);
  if (!changing) throw Refused(wire::Refusal::BUSY, "another flash is under way; try again");
  try {
    change = action(change);
  } catch (const std::exception& error) {
    delete_unused();
    refuse(change, error.what());
  }
  delete_unused();
  log_.note(text("After a ", change.at("action").get<std::string>(), ", slot ", slot_name(active_slot_),
                 " is active, with '", active_->stain.name, "' and '", active_->nuclei.name, "'."));
  return change;
}

std::unique_ptr<Upload> ModelSlots::start_upload(const std::string& signature, uint64_t size_bytes,
                                                 const std::string& peer) {
  try {
    if (size_bytes > kMaxModelGib << 30) throw Error("it is larger than the limit of ", kMaxModelGib, " GiB");
    if (signature.size() > kLargestSignatureBytes) throw Error("its signature is too long to be one");
    Verdict verdict = verify_signature(signature, options_.trusted_keys);
    if (verdict.model.size_bytes != size_bytes) throw Error(kAltered);
    check_memory(2 * size_bytes);  // to read and parse it
    return std::make_unique<Upload>(std::move(verdict), peer, store_.folder());
  } catch (const std::exception& error) {
    refuse({{"action", "flash"}, {"from", peer}}, error.what());
  }
}

Json ModelSlots::flash(const Upload& upload) {
  const std::string& sha256 = upload.verdict.model.sha256;
  const auto store_model = [&](Json& change) {
    const std::string bytes = upload.file.read(0, upload.file.size_bytes());
    if (!is_sealed_with(bytes, sha256)) throw Error(kAltered);
    Model model = parse_model(bytes, "that was sent");
    const ModelKind kind = model.kind;
    if (kind == ModelKind::kGlomeruli) throw Error("it is a glomerulus model, and the service only stains slides");
    change.update(
        {{"name", model.name}, {"kind", kind_name(kind)}, {"memory_bytes", active_->memory_need_bytes(model)}});
    checked_kind(std::move(model), kind, "the service");
    store_.put(sha256, bytes);
    return kind;
  };
  const Json request{
      {"action", "flash"}, {"from", upload.peer}, {"sha256", sha256}, {"signer", upload.verdict.signer.filename()}};
  return carry_out(request, [&](Json& change) {
    ModelPair pair = active_->pair();
    const ModelKind kind = store_model(change);
    pair.of(kind) = sha256;
    if (pair == active_->pair() && problem_.empty()) {  // the other slot stays, to go back to
      change.update({{"outcome", "unchanged"}, {"slot", slot_name(active_slot_)}, {"models", names_in(*active_)}});
      store_.log(change);
      return change;
    }
    std::shared_ptr<Engine> engine = load_successor(pair);
    const NetworkRunner& runner = kind == ModelKind::kStain ? engine->networks.stain : engine->networks.nuclei;
    change.update({{"backend", runner.backend().name()}, {"precision", precision_name(runner.precision())}});
    if (engine.use_count() == 1)
      change["tissue_mm2_per_s"] = engine->measure_mm2_per_s();  // else a slide is running it
    return switch_to(std::move(engine), change);
  });
}

Json ModelSlots::roll_back(const std::string& peer) {
  return carry_out({{"action", "rollback"}, {"from", peer}}, [&](Json& change) {
    const ModelPair& pair = table_.slots[1 - active_slot_];
    if (pair.empty()) throw Error("the other slot is empty, so there is nothing to go back to");
    return switch_to(load_successor(pair), change);
  });
}

void ModelSlots::delete_unused() {
  std::vector<ModelPair> pairs{table_.slots[0], table_.slots[1], table_.configured};
  for (const std::weak_ptr<Engine>& loaded : engines_)
    if (const std::shared_ptr<Engine> engine = loaded.lock()) pairs.push_back(engine->pair());
  std::set<std::string> used;
  for (const ModelPair& pair : pairs) used.insert({pair.stain, pair.nuclei});
  try {
    store_.keep_only(used);
  } catch (const std::exception& error) {
    log_.note(text("Cannot delete unused models: ", error.what()));
  }
}

void ModelSlots::tidy() {
  if (const std::unique_lock changing(changing_, std::try_to_lock); changing && problem_.empty()) delete_unused();
}

Json ModelSlots::describe() const {
  const Json log = store_.recent_log();
  const std::lock_guard lock(mutex_);
  Json facts{{"slot", slot_name(active_slot_)}};
  facts.update(active_->describe());
  facts["log"] = log;
  return facts;
}

std::string ModelSlots::problem() const {
  const std::lock_guard lock(mutex_);
  return problem_;
}

}  // namespace scanstain

#include "firmware-host/slots/model_store.h"

#include "common/clock.h"
#include "io/output_files.h"
#include "model/sha256.h"

namespace scanstain {
namespace {

namespace fs = std::filesystem;

constexpr const char *kTableName = "slots.json", *kLogName = "flashes.jsonl";
constexpr size_t kRecentEntries = 20, kLogTailBytes = 1 << 20;

Json json_of(const ModelPair& pair) {
  return pair.empty() ? Json() : Json{{"stain", pair.stain}, {"nuclei", pair.nuclei}};
}

ModelPair pair_from(const Json& fields) {
  return fields.is_null() ? ModelPair{} : ModelPair{fields.at("stain"), fields.at("nuclei")};
}

Json stamped(const Json& facts, uint64_t number) {
  Json entry{{"format_version", kSlotsFormatVersion}, {"number", number}, {"time", utc_now()}};
  entry.update(facts);
  return entry;
}

}  // namespace

ModelStore::ModelStore(Path folder) : folder_(std::move(folder)) {
  create_folder(folder_);
  File file(folder_ / kLogName, File::Mode::kUpdate);
  const size_t bytes = std::min<uint64_t>(file.size_bytes(), kLogTailBytes);
  const std::string tail = file.read(file.size_bytes() - bytes, bytes);
  if (!tail.empty() && tail.back() != '\n') file.append("\n");  // a crash cut the line
  std::istringstream lines(tail);
  for (std::string line; std::getline(lines, line);) {
    try {
      const Json entry = parse_json(line);
      last_entry_number_ = entry.at("number");
      recent_log_.push_back(entry);
    } catch (const std::exception&) {
      continue;
    }
    if (recent_log_.size() > kRecentEntries) recent_log_.erase(0);
  }
}

std::optional<SlotTable> ModelStore::read_table(std::string& problem) {
  const Path path = folder_ / kTableName;
  if (!fs::exists(path)) return std::nullopt;
  const std::string source = read_small_file(path, kLogTailBytes);
  try {
    const Json fields = parse_json(source);
    if (const int version = fields.at("format_version"); version > kSlotsFormatVersion)
      throw Error(path.string(), " has format version ", version, "; upgrade scanstain");
    SlotTable table{{pair_from(fields.at(slot_name(0))), pair_from(fields.at(slot_name(1)))},
                    fields.at("active") == slot_name(0) ? 0 : 1,
                    pair_from(fields.at("configured"))};
    const std::lock_guard lock(log_mutex_);
    if (const Json& change = fields.at("change"); !change.is_null() && change.at("number") > last_entry_number_)
      append_to_log(change);
    return table;
  } catch (const Json::exception&) {
    const Path aside = path.string() + ".damaged";
    fs::rename(path, aside);
    problem = text("The table of slots was damaged, and is kept as ", aside.string(), '.');
    return std::nullopt;
  }
}

void ModelStore::write_table(const SlotTable& table, Json change) {
  const std::lock_guard lock(log_mutex_);
  if (!change.is_null()) change = stamped(change, last_entry_number_ + 1);
  const Json fields{{"format_version", kSlotsFormatVersion},   {"active", slot_name(table.active)},
                    {slot_name(0), json_of(table.slots[0])},   {slot_name(1), json_of(table.slots[1])},
                    {"configured", json_of(table.configured)}, {"change", change}};
  replace_file(folder_ / kTableName, json_text(fields, 2) + '\n');
  try {
    if (!change.is_null()) append_to_log(change);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the switch is made, and the next start logs it
  }
}

Path ModelStore::model_path(const std::string& sha256) const {
  if (!is_sha256(sha256)) throw Error("'", sha256, "' is not a model's checksum");
  return folder_ / (sha256 + ".model");
}

void ModelStore::put(const std::string& sha256, std::string_view bytes) const {
  const Path path = model_path(sha256);
  if (!fs::exists(path) || fs::file_size(path) != bytes.size() || read_model_bytes(path) != bytes)
    replace_file(path, bytes);
}

Model ModelStore::load(const std::string& sha256) const {
  Model model = load_model(model_path(sha256));
  if (model.sha256 != sha256) throw Error(model_path(sha256).string(), " holds another model");
  return model;
}

void ModelStore::keep_only(const std::set<std::string>& sha256s) const {
  for (const Path& path : std::vector<Path>(fs::directory_iterator(folder_), {}))
    if (path.extension() == ".partial" ||
        (path.extension() == ".model" && is_sha256(path.stem().string()) && !sha256s.contains(path.stem())))
      fs::remove(path);
}

void ModelStore::log(Json entry) {
  const std::lock_guard lock(log_mutex_);
  entry = stamped(entry, last_entry_number_ + 1);
  append_to_log(entry);
}

void ModelStore::append_to_log(const Json& entry) {
  File file(folder_ / kLogName, File::Mode::kUpdate);
  file.append(json_text(entry) + '\n');
  file.sync();
  last_entry_number_ = entry.at("number");
  recent_log_.push_back(entry);
  if (recent_log_.size() > kRecentEntries) recent_log_.erase(0);
}

Json ModelStore::recent_log() const {
  const std::lock_guard lock(log_mutex_);
  return recent_log_;
}

}  // namespace scanstain

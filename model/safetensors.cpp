#include "model/safetensors.h"

#include <bit>
#include <cstring>

#include "common/json.h"

namespace scanstain {
namespace {

static_assert(std::endian::native == std::endian::little);
constexpr uint64_t kMaxHeaderBytes = 1 << 20;
constexpr const char* kMetadataKey = "__metadata__";

Array parse_array(const std::string& name, const Json& entry, std::string_view data, uint64_t& unclaimed_bytes) {
  if (entry.at("dtype") != "F32") throw Error("the array '", name, "' is not float32");
  const auto begin = entry.at("data_offsets").at(0).get<uint64_t>(),
             end = entry.at("data_offsets").at(1).get<uint64_t>();
  if (begin > end || end > data.size()) throw Error("the file is truncated: the array '", name, "' lies past its end");
  if (end - begin > unclaimed_bytes) throw Error("the array '", name, "' overlaps another");
  unclaimed_bytes -= end - begin;
  Array array{entry.at("shape").get<std::vector<int>>(), {}};
  double bytes = sizeof(float);
  for (const int dimension : array.dimensions) bytes *= std::max(0, dimension);
  if (bytes == 0 || bytes != static_cast<double>(end - begin))
    throw Error("the shape of '", name, "' does not match its size");
  array.values.resize((end - begin) / sizeof(float));
  std::memcpy(array.values.data(), data.data() + begin, end - begin);
  return array;
}

}  // namespace

Safetensors parse_safetensors(std::string_view bytes) {
  uint64_t header_bytes = 0;
  if (bytes.size() > sizeof header_bytes) std::memcpy(&header_bytes, bytes.data(), sizeof header_bytes);
  if (header_bytes < 2 || header_bytes > kMaxHeaderBytes) throw Error("it is not a safetensors file");
  bytes.remove_prefix(sizeof header_bytes);
  if (header_bytes > bytes.size()) throw Error("the file is truncated within its header");
  const std::string_view data = bytes.substr(header_bytes);
  uint64_t unclaimed_bytes = data.size();
  Safetensors contents;
  try {
    const Json header = parse_json(bytes.substr(0, header_bytes));
    for (const auto& [name, entry] : header.items()) {
      if (name == kMetadataKey)
        entry.get_to(contents.metadata);
      else
        contents.arrays[name] = parse_array(name, entry, data, unclaimed_bytes);
    }
  } catch (const Json::exception& error) {
    throw Error("its header is damaged (", error.what(), ")");
  }
  return contents;
}

std::string serialise_safetensors(const Safetensors& contents) {
  Json header{{kMetadataKey, contents.metadata}};
  size_t offset = 0;
  for (const auto& [name, array] : contents.arrays) {
    const size_t end = offset + array.values.size() * sizeof(float);
    header[name] = {{"dtype", "F32"}, {"shape", array.dimensions}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string header_text = json_text(header);
  header_text.resize((header_text.size() + 7) / 8 * 8, ' ');
  const uint64_t header_bytes = header_text.size();
  if (header_bytes > kMaxHeaderBytes) throw Error("the model's description is longer than 1 MiB");
  std::string bytes(reinterpret_cast<const char*>(&header_bytes), sizeof header_bytes);
  bytes.reserve(sizeof header_bytes + header_bytes + offset);
  bytes += header_text;
  for (const auto& [name, array] : contents.arrays)
    bytes.append(reinterpret_cast<const char*>(array.values.data()), array.values.size() * sizeof(float));
  return bytes;
}

}  // namespace scanstain

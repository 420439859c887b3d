#include "model/import/torch_file.h"

#include <zip.h>

#include <cstring>
#include <memory>
#include <utility>

#include "common/error.h"
#include "model/import/pickle.h"
#include "model/model_file.h"

namespace scanstain {
namespace {

using Kind = Pickled::Kind;
constexpr uint64_t kMostIndexBytes = 1 << 20;

/// A zip file with one folder, which holds data.pkl and a file for each tensor's storage.
class Archive {
 public:
  explicit Archive(const Path& path) : zip_(zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard) {
    const char* first = zip_ ? zip_get_name(zip_.get(), 0, 0) : nullptr;
    if (first == nullptr)
      throw Error("it is truncated or damaged, or not what torch.save writes in PyTorch 1.6 or later");
    folder_ = first;
    folder_.resize(folder_.find('/') + 1);
  }

  bool has(const std::string& name) const { return zip_name_locate(zip_.get(), (folder_ + name).c_str(), 0) >= 0; }

  std::string read(const std::string& name, uint64_t most_bytes) const {
    zip_stat_t entry;
    if (zip_stat(zip_.get(), (folder_ + name).c_str(), 0, &entry) != 0) throw Error("its part ", name, " is missing");
    if (entry.size > most_bytes) throw Error("its part ", name, " is larger than the limit of ", most_bytes, " bytes");
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(zip_.get(), entry.index, 0),
                                                                  zip_fclose);
    std::string bytes(entry.size, '\0');
    char beyond = 0;  // the checksum is verified when a read meets the end
    if (!file || zip_fread(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes) ||
        zip_fread(file.get(), &beyond, 1) != 0)
      throw Error("its part ", name, " is damaged; copy it again");
    return bytes;
  }

 private:
  std::unique_ptr<zip_t, decltype(&zip_discard)> zip_;
  std::string folder_;
};

std::vector<int> integers(const Pickle& pickle, const Pickled& tuple) {
  std::vector<int> values;
  values.reserve(tuple.items.size());
  for (const size_t item : tuple.items) values.push_back(static_cast<int>(pickle.at(item, Kind::kInteger).integer));
  return values;
}

/// Tensors are views, and one saved with its channels last has strides of its own.
Array gather_view(std::string_view storage, int64_t offset, const std::vector<int>& sizes,
                  const std::vector<int>& strides, uint64_t& bytes_left) {
  double count = 1, last = static_cast<double>(offset);
  bool is_valid = offset >= 0 && sizes.size() == strides.size() && sizes.size() <= 4;
  for (size_t i = 0; is_valid && i < sizes.size(); ++i) {
    is_valid = sizes[i] > 0 && strides[i] >= 0;
    count *= sizes[i];
    last += (sizes[i] - 1.0) * strides[i];
  }
  if (!is_valid || (last + 1) * sizeof(float) > static_cast<double>(storage.size()))
    throw Error("a tensor lies outside its storage");
  if (count * sizeof(float) > static_cast<double>(bytes_left))
    throw Error("its weights pass the limit of ", kMaxModelGib, " GiB");
  Array array{sizes, std::vector<float>(static_cast<size_t>(count))};
  bytes_left -= array.values.size() * sizeof(float);
  std::vector<int> position(sizes.size());
  for (float& value : array.values) {
    std::memcpy(&value, storage.data() + offset * sizeof(float), sizeof(float));
    for (size_t axis = sizes.size(); axis-- > 0;) {
      offset += strides[axis];
      if (++position[axis] < sizes[axis]) break;
      offset -= int64_t{strides[axis]} * std::exchange(position[axis], 0);
    }
  }
  return array;
}

}  // namespace

Arrays read_torch_file(const Path& path) {
  const Archive archive(path);
  if (archive.has("byteorder") && archive.read("byteorder", kMostIndexBytes) != "little")
    throw Error("it is big-endian");
  const std::string index = archive.read("data.pkl", kMostIndexBytes);
  const Pickle pickle = parse_pickle(index);
  Arrays arrays;
  uint64_t bytes_left = kMaxModelGib << 30, storage_bytes_left = 2 * bytes_left;
  for (const auto& [key, value] : pickle.objects[pickle.root].entries) {
    const std::string name(pickle.at(key, Kind::kText).text);
    const Pickled& call = pickle.at(value, Kind::kCall);
    if (pickle.item(call, 0, Kind::kGlobal).text != "torch._utils\n_rebuild_tensor_v2")
      throw Error("its entry '", name, "' is not a tensor; save the generator's state_dict()");
    const Pickled& arguments = pickle.item(call, 1, Kind::kTuple);
    const Pickled& storage = pickle.item(pickle.item(arguments, 0, Kind::kStored), 0, Kind::kTuple);
    const std::string_view type = pickle.item(storage, 1, Kind::kGlobal).text;
    if (type == "torch\nLongStorage") continue;
    if (type != "torch\nFloatStorage")
      throw Error("its tensor '", name, "' is not float32; save the generator's float()");
    const std::string bytes =
        archive.read(text("data/", pickle.item(storage, 2, Kind::kText).text), storage_bytes_left);
    storage_bytes_left -= bytes.size();
    arrays[name] = gather_view(bytes, pickle.item(arguments, 1, Kind::kInteger).integer,
                               integers(pickle, pickle.item(arguments, 2, Kind::kTuple)),
                               integers(pickle, pickle.item(arguments, 3, Kind::kTuple)), bytes_left);
  }
  if (arrays.empty()) throw Error("it holds no weights; save the generator's state_dict()");
  return arrays;
}

}  // namespace scanstain

// The Huffman-coded sequential (annex F) and lossless (annex H) processes of ITU-T T.81, without subsampling.
#include <array>
#include <numeric>

#include "io/byte_reader.h"
#include "io/codecs/codecs.h"

namespace scanstain {
namespace {

enum Marker : uint8_t {
  kBaseline = 0xC0,
  kSequential = 0xC1,
  kLossless = 0xC3,
  kHuffmanTables = 0xC4,
  kLastFrameKind = 0xCF,
  kFirstRestart = 0xD0,
  kStart = 0xD8,
  kEnd = 0xD9,
  kScan = 0xDA,
  kQuantisers = 0xDB,
  kRestartInterval = 0xDD,
};

using Block = std::array<float, 64>;

void require(bool holds) {
  if (!holds) throw Error("its JPEG data is damaged");
}

struct HuffmanTable {
  std::string_view counts, symbols;  // the former for lengths 1 to 16
};

/// The coded data of a scan, from the highest bit down.
class BitReader {
 public:
  explicit BitReader(ByteReader& bytes) : bytes_(bytes) {}

  int bits(int count) {
    for (; waiting_bits_ < count; waiting_bits_ += 8) {
      const auto byte = bytes_.number<uint8_t>();
      require(byte != 0xFF || bytes_.number<uint8_t>() == 0);
      waiting_ = waiting_ << 8 | byte;
    }
    waiting_bits_ -= count;
    return static_cast<int>(waiting_ >> waiting_bits_ & ((1U << count) - 1));
  }

  int symbol(const HuffmanTable& table) {
    int past_shorter_codes = 0, index = 0;
    for (const uint8_t count : table.counts) {
      past_shorter_codes = 2 * past_shorter_codes + bits(1);
      if (past_shorter_codes < count) return static_cast<uint8_t>(table.symbols[index + past_shorter_codes]);
      past_shorter_codes -= count;
      index += count;
    }
    throw Error("its JPEG data is damaged");
  }

  /// A number whose size in bits was coded before it.
  int signed_value(int size) {
    require(size <= 16);
    if (size == 0 || size == 16) return size << 11;  // 16 stands for 32768, with no further bits
    const int value = bits(size);
    return value >> (size - 1) != 0 ? value : value + 1 - (1 << size);
  }

  void restart() {
    waiting_bits_ = 0;
    require(bytes_.number<uint16_t>() >> 3 == (0xFF00 | kFirstRestart) >> 3);
  }

 private:
  ByteReader& bytes_;
  uint32_t waiting_ = 0;
  int waiting_bits_ = 0;
};

/// Where each coefficient of the zigzag sequence lies in a block.
const std::array<int, 64> kZigzag = [] {
  std::array<int, 64> places{};
  std::iota(places.begin(), places.end(), 0);
  const auto rank = [](int place) {
    const int diagonal = place / 8 + place % 8;
    return 8 * diagonal + (diagonal % 2 == 1 ? place / 8 : place % 8);
  };
  std::sort(places.begin(), places.end(), [&](int a, int b) { return rank(a) < rank(b); });
  return places;
}();

/// The inverse cosine transform of each column, which becomes a row. Twice gives the pixels.
Block transform_columns(const Block& in) {
  static const Block kBasis = [] {
    Block basis{};
    for (int frequency = 0; frequency < 8; ++frequency)
      for (int x = 0; x < 8; ++x)
        basis[8 * frequency + x] =
            frequency == 0 ? std::sqrt(0.125F) : std::cos(static_cast<float>((2 * x + 1) * frequency) * kPi / 16) / 2;
    return basis;
  }();
  Block out{};
  for (int column = 0; column < 8; ++column)
    for (int frequency = 0; frequency < 8; ++frequency)
      for (int x = 0; x < 8; ++x) out[8 * column + x] += in[8 * frequency + column] * kBasis[8 * frequency + x];
  return out;
}

class Decoder {
 public:
  explicit Decoder(const ExpectedPixels& expected) : expected_(expected) {}

  /// Until the stream ends or the picture is whole.
  void read_stream(std::string_view stream) {
    ByteReader bytes(stream, std::endian::big);
    while (!is_whole()) {
      require(bytes.number<uint8_t>() == 0xFF);
      uint8_t marker = 0xFF;
      while (marker == 0xFF) marker = bytes.number<uint8_t>();
      if (marker == kEnd) return;
      if (marker == kStart) continue;
      ByteReader segment(bytes.take(bytes.number<uint16_t>() - size_t{2}), std::endian::big);
      if (marker == kHuffmanTables)
        read_huffman_tables(segment);
      else if (marker == kQuantisers)
        read_quantisers(segment);
      else if (marker == kRestartInterval)
        restart_interval_ = segment.number<uint16_t>();
      else if (marker == kScan)
        read_scan(segment, BitReader(bytes));
      else if (marker >= kBaseline && marker <= kLastFrameKind)
        read_frame(marker, segment);
    }
  }

  Pixels finish() {
    require(is_whole());
    return std::move(*pixels_);
  }

 private:
  struct Component {
    int id, sample, quantiser;
    HuffmanTable dc{}, ac{};
    int16_t last_dc = 0;
    bool is_scanned = false;
  };

  bool is_whole() const {
    return pixels_ && std::ranges::all_of(components_, [](auto& one) { return one.is_scanned; });
  }

  void read_huffman_tables(ByteReader& segment) {
    while (!segment.rest().empty()) {
      const int kind_and_slot = segment.number<uint8_t>();
      HuffmanTable& table = huffman_[kind_and_slot >> 4 & 1][kind_and_slot & 3];
      table.counts = segment.take(16);
      table.symbols = segment.take(std::accumulate(table.counts.begin(), table.counts.end(), size_t{0},
                                                   [](size_t sum, uint8_t count) { return sum + count; }));
    }
  }

  void read_quantisers(ByteReader& segment) {
    while (!segment.rest().empty()) {
      const int size_and_slot = segment.number<uint8_t>();
      for (float& step : quantisers_[size_and_slot & 3])
        step = size_and_slot >> 4 != 0 ? segment.number<uint16_t>() : uint16_t{segment.number<uint8_t>()};
    }
  }

  void read_frame(uint8_t kind, ByteReader& segment) {
    const auto unusual = [] {
      return Error("JPEG of over 8 bits must not be progressive, arithmetic or subsampled; export it with deflate");
    };
    if (kind != kBaseline && kind != kSequential && kind != kLossless) throw unusual();
    is_lossless_ = kind == kLossless;
    bits_ = segment.number<uint8_t>();
    const int height = segment.number<uint16_t>(), width = segment.number<uint16_t>();
    const int samples = segment.number<uint8_t>();
    require(!pixels_ && bits_ >= 2 && expected_.format.type == SampleType::kUint16);
    pixels_ = expected_.allocate(width, height, samples, bits_);
    for (int sample = 0; sample < samples; ++sample) {
      const int id = segment.number<uint8_t>();
      if (segment.number<uint8_t>() != 0x11 && samples > 1) throw unusual();
      components_.push_back({id, sample, segment.number<uint8_t>() & 3});
    }
  }

  void read_scan(ByteReader& segment, BitReader coded) {
    std::vector<Component*> scanned(segment.number<uint8_t>());
    require(!scanned.empty());
    for (Component*& component : scanned) {
      const int id = segment.number<uint8_t>(), tables = segment.number<uint8_t>();
      const auto found = std::find_if(components_.begin(), components_.end(),
                                      [&](const Component& one) { return one.id == id && !one.is_scanned; });
      require(found != components_.end());
      *found = {id, found->sample, found->quantiser, huffman_[0][tables >> 4 & 3], huffman_[1][tables & 3], 0, true};
      component = &*found;
    }
    const int predictor = segment.number<uint8_t>(), dropped_bits = segment.number<uint16_t>() & 15;
    require(!is_lossless_ || (predictor >= 1 && predictor <= 7 && dropped_bits < bits_));
    int units = 0, first_row = 0;
    const Rect picture{0, 0, pixels_->rect.width, pixels_->rect.height};
    for_each_pixel(picture.tiles(is_lossless_ ? 1 : 8), [&](int column, int row) {
      if (restart_interval_ > 0 && units++ == restart_interval_) {
        coded.restart();
        units = 1;
        first_row = row;
        for (Component* component : scanned) component->last_dc = 0;
      }
      for (Component* component : scanned) {
        if (is_lossless_) {
          const int guess = predict(*component, column, row, row == first_row, predictor, dropped_bits);
          const auto value = static_cast<uint32_t>(guess + coded.signed_value(coded.symbol(component->dc)));
          at(*component, column, row) = static_cast<uint16_t>(value << dropped_bits);
        } else {
          read_block(coded, *component, picture.tile(column, row, 8));
        }
      }
    });
  }

  int predict(const Component& component, int x, int y, bool is_first_row, int predictor, int dropped_bits) {
    const auto known = [&](int left, int up) { return at(component, x - left, y - up) >> dropped_bits; };
    if (is_first_row) return x == 0 ? 1 << (bits_ - dropped_bits - 1) : known(1, 0);
    if (x == 0) return known(0, 1);
    const int a = known(1, 0), b = known(0, 1), c = known(1, 1);
    return std::array{a, b, c, a + b - c, a + ((b - c) >> 1), b + ((a - c) >> 1), (a + b) / 2}[predictor - 1];
  }

  void read_block(BitReader& coded, Component& component, const Rect& place) {
    const Block& steps = quantisers_[component.quantiser];
    component.last_dc = static_cast<int16_t>(component.last_dc + coded.signed_value(coded.symbol(component.dc)));
    Block block{steps[0] * static_cast<float>(component.last_dc)};
    for (int index = 1; index < 64; ++index) {
      const int symbol = coded.symbol(component.ac), zeros = symbol >> 4, size = symbol & 15;
      if (size == 0 && zeros != 15) break;
      index += zeros;
      require(index < 64);
      block[kZigzag[index]] = steps[index] * static_cast<float>(coded.signed_value(size));
    }
    block = transform_columns(transform_columns(block));
    const auto middle = static_cast<float>(1 << (bits_ - 1));
    for_each_pixel(place, [&](int x, int y) {
      at(component, x, y) = round_int(std::clamp(block[y % 8 * 8 + x % 8] + middle, 0.F, 2 * middle - 1));
    });
  }

  uint16_t& at(const Component& component, int x, int y) {
    return reinterpret_cast<uint16_t*>(pixels_->row(pixels_->rect.y + y))[x * components_.size() + component.sample];
  }

  ExpectedPixels expected_;
  std::array<std::array<HuffmanTable, 4>, 2> huffman_{};  // DC, then AC
  std::array<Block, 4> quantisers_{};                     // in zigzag order
  std::vector<Component> components_;
  std::optional<Pixels> pixels_;
  int bits_ = 0, restart_interval_ = 0;
  bool is_lossless_ = false;
};

}  // namespace

Pixels decode_deep_jpeg(std::string_view tables, std::string_view bytes, const ExpectedPixels& expected) {
  Decoder decoder(expected);
  if (!tables.empty()) decoder.read_stream(tables);
  decoder.read_stream(bytes);
  return decoder.finish();
}

}  // namespace scanstain

#include "io/deflate.h"

#include <isa-l/igzip_lib.h>

#include <vector>

#include "common/error.h"

namespace scanstain {
namespace {

template <class Stream>
void connect(Stream& stream, std::span<const std::byte> from, std::span<std::byte> to) {
  stream.next_in = reinterpret_cast<uint8_t*>(const_cast<std::byte*>(from.data()));
  stream.avail_in = static_cast<uint32_t>(from.size());
  stream.next_out = reinterpret_cast<uint8_t*>(to.data());
  stream.avail_out = static_cast<uint32_t>(to.size());
}

}  // namespace

std::string_view deflate(std::span<const std::byte> plain) {
  thread_local std::vector<uint8_t> tables(ISAL_DEF_LVL1_DEFAULT);
  thread_local std::vector<std::byte> output;
  output.resize(plain.size() + plain.size() / 64 + 1024);  // room to store what does not compress
  isal_zstream stream;
  isal_deflate_stateless_init(&stream);
  connect(stream, plain, output);
  stream.level = 1;
  stream.level_buf = tables.data();
  stream.level_buf_size = static_cast<uint32_t>(tables.size());
  stream.hist_bits = 1;  // only runs repeat in a predicted image, and looking further back halves the speed
  stream.gzip_flag = IGZIP_ZLIB;
  stream.end_of_stream = 1;
  if (const int status = isal_deflate_stateless(&stream); status != COMP_OK)
    throw Error("cannot compress a tile: ISA-L gave status ", status);
  return {reinterpret_cast<const char*>(output.data()), stream.total_out};
}

std::optional<size_t> inflate(std::span<const std::byte> compressed, std::span<std::byte> plain) {
  inflate_state state;
  isal_inflate_init(&state);
  connect(state, compressed, plain);
  state.crc_flag = ISAL_ZLIB;
  if (isal_inflate(&state) != ISAL_DECOMP_OK || state.block_state != ISAL_BLOCK_FINISH) return std::nullopt;
  return state.total_out;
}

}  // namespace scanstain

#include "tests/fuzz/parsers.h"

using namespace scanstain;
using namespace scanstain::testing;

/// Writes the sound samples to the corpus folder, which is the last argument.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  const Path corpus = (*arguments)[*count - 1];
  if (!std::filesystem::is_directory(corpus)) return 0;
  write_file(corpus / "conversation", sample_conversation());
  write_file(corpus / "browsing", sample_browsing());
  for (const std::string& record : sample_records()) write_file(corpus / text("record-", record.size()), record);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static FuzzedService service;
  const std::string_view bytes(data, size);
  if (bytes.starts_with("SS")) {
    wrong_frames_from_spool(bytes);  // the fuzzer can forge checksums, so only faults of memory count here
  } else if (!bytes.empty() && bytes.front() != '\0') {  // a conversation starts with a small length
    static FuzzedService browsed;
    if (browsed.browse_with(bytes).contains("HTTP/1.1 500")) std::abort();
  } else {
    service.converse_with(bytes);
    if (service.has_strayed()) std::abort();
  }
  return 0;
}

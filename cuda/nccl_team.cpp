#include "cuda/nccl_team.h"

#include "cuda/optional_library.h"

#if __has_include(<nccl.h>)
#include <nccl.h>

#include <vector>

namespace scanstain::gpu {
namespace {

const OptionalLibrary& nccl() {
  static const OptionalLibrary kLibrary(
      {"libnccl.so.2"}, "training on several GPUs needs NCCL 2.9 or later, and libnccl.so.2 cannot be loaded");
  return kLibrary;
}
#define SCANSTAIN_NCCL(name) nccl().function<decltype(name)>(#name)

void check(ncclResult_t status, const char* action) {
  if (status != ncclSuccess)
    throw Error("NCCL cannot ", action, ": ", SCANSTAIN_NCCL(ncclGetErrorString)(status),
                "; each rank needs a GPU of its own, and NCCL_DEBUG=WARN says more");
}

class NcclTeam final : public Team {
 public:
  NcclTeam(Team& hosts, Stream& stream) : hosts_(hosts), stream_(static_cast<cudaStream_t>(stream.handle())) {
    std::vector<ncclUniqueId> ids(hosts.size());
    if (hosts.rank() == 0) check(SCANSTAIN_NCCL(ncclGetUniqueId)(ids.data()), "start");
    hosts.gather(ids.data(), sizeof(ncclUniqueId));
    check(SCANSTAIN_NCCL(ncclCommInitRank)(&communicator_, hosts.size(), ids.front(), hosts.rank()), "join the GPUs");
  }
  /// Unlike destroying, aborting does not wait for ranks that may have gone.
  ~NcclTeam() override { abort_(communicator_); }

  int rank() const override { return hosts_.rank(); }
  int size() const override { return hosts_.size(); }
  int local_rank() const override { return hosts_.local_rank(); }
  void sum(float* values, size_t count) override {
    check(SCANSTAIN_NCCL(ncclAllReduce)(values, values, count, ncclFloat32, ncclSum, communicator_, stream_), "sum");
  }
  void gather(void* all, size_t part_bytes) override {
    const std::byte* own = static_cast<std::byte*>(all) + rank() * part_bytes;  // which is how NCCL works in place
    check(SCANSTAIN_NCCL(ncclAllGather)(own, all, part_bytes, ncclUint8, communicator_, stream_), "gather");
  }

 private:
  Team& hosts_;
  cudaStream_t stream_;
  decltype(ncclCommAbort)* abort_ = SCANSTAIN_NCCL(ncclCommAbort);
  ncclComm_t communicator_ = nullptr;
};

}  // namespace

std::unique_ptr<Team> join_by_nccl(Team& hosts, Stream& stream) { return std::make_unique<NcclTeam>(hosts, stream); }

}  // namespace scanstain::gpu
#else
std::unique_ptr<scanstain::Team> scanstain::gpu::join_by_nccl(Team&, Stream&) {
  throw Error("this build has no NCCL; rebuild with its headers installed, or train on one GPU without mpirun");
}
#endif

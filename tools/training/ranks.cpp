#include "tools/training/ranks.h"

#include <cstdlib>

#include "common/error.h"

#ifdef SCANSTAIN_WITH_MPI
#include <mpi.h>
#endif

namespace scanstain {
namespace {

#ifdef SCANSTAIN_WITH_MPI
/// MPI's default error handler ends the run with its own message, so no result needs checking.
class MpiTeam final : public Team {
 public:
  MpiTeam() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    MPI_Comm machine{};
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &local_rank_);
    MPI_Comm_free(&machine);
  }
  /// Finalising waits for the other ranks, which after an error may themselves be waiting for this one.
  ~MpiTeam() override {
    if (std::uncaught_exceptions() == 0) MPI_Finalize();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  int local_rank() const override { return local_rank_; }
  void sum(float* values, size_t count) override {
    MPI_Allreduce(MPI_IN_PLACE, values, static_cast<int>(count), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  }
  void gather(void* all, size_t part_bytes) override {
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, all, static_cast<int>(part_bytes), MPI_BYTE, MPI_COMM_WORLD);
  }

 private:
  int rank_ = 0, size_ = 1, local_rank_ = 0;
};
#endif

}  // namespace

std::unique_ptr<Team> join_ranks() {
  // Open MPI sets the first for the processes that it starts, and MPICH the second.
  const char* size = std::getenv("OMPI_COMM_WORLD_SIZE");
  if (size == nullptr) size = std::getenv("PMI_SIZE");
  if (size == nullptr || std::string_view(size) == "1") return std::make_unique<Team>();
#ifdef SCANSTAIN_WITH_MPI
  return std::make_unique<MpiTeam>();
#else
  throw Error("this build has no MPI; rebuild with an MPI library installed, or train without mpirun");
#endif
}

}  // namespace scanstain

// What a launcher's environment says about this process's rank, for the trainer that passes none.
// The rules are those of the Python client's launcher.py, which docs/clients.md states.
#pragma once

namespace sparsefeed::nnue {

struct Rank {
  int rank = 0;
  int world_size = 1;
};

// Throws, naming the variables, where they are ambiguous. Says so when it takes srun's or MPI's.
Rank launcher_rank();

// The same rank in silence, or 0 where it is ambiguous: only to tell a job's processes apart.
int rank_or_zero();

}  // namespace sparsefeed::nnue

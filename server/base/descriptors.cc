#include "server/base/descriptors.h"

#include <sys/resource.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"

namespace sparsefeed::server {
namespace {

// The usual soft limit of 1,024 is for programs that call select(), which the daemon does not.
constexpr rlim_t kWantedLimit = 65'536;

// A worker has a few files open at a time, and up to 256 more workers may be stuck on one each.
constexpr size_t kFilesPerWorker = 4;
constexpr size_t kOtherFiles = 512;

constexpr size_t kMostHttpConnections = 256;
// For 256 clients, and 32 connections that have not shown a ticket yet.
constexpr size_t kMostSharedMemoryConnections = 288;

}  // namespace

DescriptorShares DescriptorShares::of(size_t limit, int workers) {
  DescriptorShares shares{.files = std::min(limit / 2, kOtherFiles + kFilesPerWorker * workers)};
  const size_t connections = limit - shares.files;
  shares.http = std::clamp<size_t>(connections / 8, 1, kMostHttpConnections);
  shares.shared_memory = std::min(connections / 8, kMostSharedMemoryConnections);
  shares.grpc = connections - shares.http - shares.shared_memory;
  return shares;
}

size_t raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0)
    fail_errno(errno, "the limit on open files", "cannot read it");
  const rlimit raised{std::max(limit.rlim_cur, std::min(kWantedLimit, limit.rlim_max)),
                      limit.rlim_max};
  return ::setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

}  // namespace sparsefeed::server

#pragma once

#include "remote/url_storage.h"
#include "server/settings/settings.h"
#include "storage/roots.h"

namespace sparsefeed::server {

// What a command reads through, with its user's own rights: any file and any URL.
struct OwnStorage {
  OwnStorage(const Settings& settings, bool unpacks_first)
      : cache(settings.disk_cache),
        files(local_files(), cache, {.fetch = settings.fetch, .unpacks_first = unpacks_first}) {}

  DiskCache cache;
  remote::UrlStorage files;
};

}  // namespace sparsefeed::server

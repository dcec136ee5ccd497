#pragma once

#include <string>

namespace sparsefeed::remote {

// From AWS's variables, or else from a profile in its two files. No metadata service is asked, and
// no program is run.
struct AwsSettings {
  static AwsSettings read();

  // Without keys, requests go unsigned, which public buckets take.
  std::string key_id;
  std::string secret_key;
  std::string session_token;
  std::string advice;  // for when access is refused: whose keys they were, or why there are none

  std::string region;
  std::string endpoint;  // empty for AWS itself
  bool has_virtual_hosts = false;
  std::string ca_bundle;
};

}  // namespace sparsefeed::remote

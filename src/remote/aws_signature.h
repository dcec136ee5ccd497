#pragma once

#include <ctime>
#include <map>
#include <string>

#include "remote/aws_settings.h"
#include "remote/connection.h"

namespace sparsefeed::remote {

// A GET or a HEAD, before it is addressed and signed.
struct S3Request {
  // With Signature Version 4, if the settings have keys. libcurl's own signing is not used, since
  // its versions disagree on how paths and queries are encoded.
  Request to_http(const AwsSettings& settings, std::time_t now) const;

  std::string bucket;
  std::string key;
  std::map<std::string, std::string> query;
  std::map<std::string, std::string> headers;  // the names in lower case
  bool is_head = false;
};

}  // namespace sparsefeed::remote

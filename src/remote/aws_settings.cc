#include "remote/aws_settings.h"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <map>
#include <optional>
#include <sstream>

#include "remote/service.h"
#include "remote/variables.h"

namespace sparsefeed::remote {
namespace {

// A key that is indented under another is named as in "s3.addressing_style".
using Section = std::map<std::string, std::string>;

// AWS's files are INI with one level of nesting, which INI libraries refuse or flatten.
std::optional<Section> read_section(const std::filesystem::path& path, const std::string& name) {
  std::optional<Section> section;
  bool is_inside = false;
  std::string parent;
  size_t parent_indent = 0;
  std::istringstream text(read_settings_file(path));
  for (std::string line; std::getline(text, line);) {
    const size_t indent = line.find_first_not_of(" \t");
    boost::trim(line);
    if (line.empty() || line[0] == '#' || line[0] == ';') continue;
    if (line[0] == '[') {
      is_inside = boost::trim_copy(line.substr(1, line.find(']') - 1)) == name;
      if (is_inside && !section) section.emplace();
      parent.clear();
    } else if (const size_t sign = line.find_first_of("=:"); is_inside && sign != line.npos) {
      const std::string key = boost::to_lower_copy(boost::trim_copy(line.substr(0, sign)));
      const std::string value = header_value(line.substr(sign + 1), path.string());
      if (indent <= parent_indent) parent.clear();
      (*section)[parent + key] = value;
      if (!value.empty() || !parent.empty()) continue;
      parent = key + ".";
      parent_indent = indent;
    }
  }
  return section;
}

// The file of credentials goes before the file of settings.
Section read_profile(const std::string& name) {
  const auto config = path_in("AWS_CONFIG_FILE", "~/.aws/config");
  const auto credentials = path_in("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials");
  std::optional<Section> keys = read_section(credentials, name);
  std::optional<Section> settings = read_section(config, "profile " + name);
  if (!settings && name == "default") settings = read_section(config, name);
  if (!keys && !settings && name != "default") {
    fail(ErrorKind::kInvalidArgument, "AWS_PROFILE is {}, which is in neither {} nor {}",
         quote(name), credentials.string(), config.string());
  }
  Section profile = keys.value_or(Section());
  profile.merge(settings.value_or(Section()));
  if (profile.contains("services"))
    profile.merge(read_section(config, "services " + profile["services"]).value_or(Section()));
  return profile;
}

// The way to credentials that AWS's own tools would take, and that needs a service or a program.
std::string other_way(const Section& profile) {
  for (const char* key : {"role_arn", "sso_session", "sso_start_url", "credential_process"}) {
    if (profile.contains(key)) return key;
  }
  for (const char* name : {"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_FULL_URI",
                           "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"}) {
    if (!variable({name}).empty()) return name;
  }
  return "";
}

void find_keys(const std::string& profile_name, Section& profile, AwsSettings& settings) {
  std::string source = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
  settings.key_id = variable({"AWS_ACCESS_KEY_ID"});
  settings.secret_key = variable({"AWS_SECRET_ACCESS_KEY"});
  settings.session_token = variable({"AWS_SESSION_TOKEN"});
  if (settings.key_id.empty() && settings.secret_key.empty()) {
    source = "the AWS profile " + quote(profile_name);
    settings.key_id = profile["aws_access_key_id"];
    settings.secret_key = profile["aws_secret_access_key"];
    settings.session_token = profile["aws_session_token"];
  }
  if (settings.key_id.empty() != settings.secret_key.empty())
    fail(ErrorKind::kInvalidArgument, "{}: it takes both a key's id and its secret", source);
  if (!settings.key_id.empty()) {
    settings.advice = "check the name, and the keys in " + source;
    return;
  }
  settings.advice =
      "the server has no keys: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";
  if (const std::string way = other_way(profile); !way.empty()) {
    settings.advice +=
        fmt::format(". It does not use {}; `aws configure export-credentials` gives keys", way);
  }
}

}  // namespace

AwsSettings AwsSettings::read() {
  std::string name = variable({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"});
  if (name.empty()) name = "default";
  Section profile = read_profile(name);
  const auto setting = [&](std::initializer_list<const char*> variables,
                           std::initializer_list<const char*> keys) {
    std::string value = variable(variables);
    for (const char* key : keys) {
      if (value.empty()) value = profile[key];
    }
    return value;
  };
  AwsSettings settings;
  find_keys(name, profile, settings);
  settings.region = setting({"AWS_REGION", "AWS_DEFAULT_REGION"}, {"region"});
  if (settings.region.empty()) settings.region = "us-east-1";
  settings.endpoint =
      setting({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, {"s3.endpoint_url", "endpoint_url"});
  if (!settings.endpoint.empty()) settings.endpoint = endpoint_in(settings.endpoint);
  const std::string style = profile["s3.addressing_style"];
  settings.has_virtual_hosts = style == "virtual" || (settings.endpoint.empty() && style != "path");
  settings.ca_bundle = setting({"AWS_CA_BUNDLE"}, {"ca_bundle"});
  return settings;
}

}  // namespace sparsefeed::remote

find_package(Boost 1.74 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
pkg_check_modules(curl REQUIRED IMPORTED_TARGET GLOBAL libcurl>=7.62)
pkg_check_modules(pugixml REQUIRED IMPORTED_TARGET GLOBAL pugixml)

# Files in buckets, on the Hub and on web servers, fetched into the disk cache.
sparsefeed_library(remote
  SOURCES
    aws_settings.cc
    aws_signature.cc
    background.cc
    cached_copy.cc
    checksum.cc
    connection.cc
    download.cc
    download_set.cc
    hub.cc
    listing.cc
    listings.cc
    partial_copy.cc
    s3.cc
    service.cc
    url.cc
    url_storage.cc
    variables.cc
    web.cc
  PUBLIC sparsefeed_storage
  PRIVATE Boost::headers nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::curl
          PkgConfig::pugixml PkgConfig::xxhash)

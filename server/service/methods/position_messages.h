// Between the library's settings for positions and the protocol's, which requests and listings
// share.
#pragma once

#include "config/filter.h"
#include "formats/interpretation.h"
#include "sparsefeed/v1/positions.pb.h"

namespace sparsefeed::server {

// These two match a filter's settings with the message's fields by name.
config::FilterValues fields_of(const v1::Filter& filter);
void set_fields(const config::FilterValues& values, v1::Filter& filter);

formats::Interpretation to_interpretation(const v1::Interpretation& given);
v1::Interpretation to_message(const formats::Interpretation& given);

}  // namespace sparsefeed::server

#pragma once

// Every codec. Include this, not single ones, so that all files agree on a type's codec.

#include "cairn/codec.h"
#include "cairn/container_codecs.h"
#include "cairn/custom_codec.h"
#include "cairn/protobuf_codec.h"
#include "cairn/struct_codec.h"

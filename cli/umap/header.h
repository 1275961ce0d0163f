// Where a table's header is, and where its data starts.
#pragma once

#include "sample.h"

// Gives the first record of data, which may be the end of the sample, or NULL after dataset_fail.
const struct record *find_header(const struct sample *sample, const struct read_options *options, struct texts *titles,
                                 struct dataset *dataset);

#pragma once

#include "base/json_value.h"

namespace floorline {

// Takes out of a page's data what says whose it is: in every text, the folders of absolute paths; in a host's name, the
// user's; and in commands and errors, the input texts. The results may be any user's, from any machine or version.
void anonymize(Json& page, bool keeps_texts);

}  // namespace floorline

// Which calls a baseline keeps.
#pragma once

#include "model/run.h"

namespace opvet {

/// `kept`, and then a few of the candidates: enough that each check which concluded does so on a kept call,
/// that each fault which spares some call spares a kept one, and that ranks and options are covered.
std::vector<KeptCall> worth_keeping(std::vector<KeptCall> kept, std::vector<KeptCall> candidates);

}  // namespace opvet

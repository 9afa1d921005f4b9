// The checker's entry points. The worker processes and the in-process doors share them.
#pragma once

#include <functional>
#include <memory>

#include "checker/run/monitor.h"
#include "model/settings.h"
#include "op_registry/claims.h"
#include "op_registry/executor.h"
#include "op_registry/operator_info.h"

namespace opvet {

struct Subject;

using ResultSink = std::function<void(OperatorResult)>;

/// Runs the selected checks on one call. `sink` gets the plain run's result, then each check's as it ends,
/// and last what the call's variants add. Throws InputError if the call doesn't bind.
void check_call(const Subject& subject, const Call& call, const Settings& settings,
                const CheckRequest& request, Monitor& monitor, const ResultSink& sink);

/// Draws the conclusions that need all of an operator's calls, and sorts the findings.
void conclude(const OperatorInfo& info, const Claims& claims, const Settings& settings,
              OperatorResult& result);

/// Checks the calls in this process, confirms the findings and concludes. The default generator is left as it
/// was.
OperatorResult check_calls(const Subject& subject, const std::vector<Call>& calls, const Settings& settings,
                           std::string_view only_check = {}, Monitor&& monitor = {});

Probe probe_call(const Subject& subject, const Call& call, const Settings& settings, ProbeDepth depth,
                 Monitor& monitor);

/// Throws InputError if the claims name a reference that cannot be had.
void require_reference(const OperatorInfo& info, const Claims& claims);

/// For code that doesn't include libtorch.
std::shared_ptr<const Subject> share_operator_subject(const OperatorInfo& info, Claims claims);

}  // namespace opvet

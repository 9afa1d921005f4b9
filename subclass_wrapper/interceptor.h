// The interceptor is one boxed kernel, registered at DispatchKey::Python for every operator. It judges the
// call, unwraps the arguments, runs the real kernel and wraps the results. Calls that aren't opvet's go on to
// the kernel that was there before, so Python's dispatch modes and subclasses keep working.
#pragma once

namespace opvet {

/// Registers the kernel for the operators that lack it. It costs nothing if none were defined since the last
/// call.
void install_interceptor();

}  // namespace opvet

// Redirecting the functions of a loaded library to wrappers.
#include <stdbool.h>
#include <stddef.h>

#define EXPORTED __attribute__((visibility("default")))

// A wrapper takes the calls of the function of that name, and of its second name, with a P in front, if it has one.
// The library's own function is put in `real`.
struct wrapper {
	const char *name;
	void *function, **real;
};

// A library is given by any address within it.
const char *library_name(const void *library);
bool library_defines(const void *library, const char *name);
bool same_library(const void *a, const void *b);

// redirect sorts the wrappers, and reports whether those that the library has a function for are all in place.
// The library's own calls go on as before, unless `own_calls` is set.
bool redirect(const void *library, struct wrapper *wrappers, size_t count, bool own_calls);

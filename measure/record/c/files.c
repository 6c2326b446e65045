// The calls on files. Each has the file as `comm`, its bytes as the count of `send`, and the time of its entry as that of `recv`.
#include "recorder.h"

// ON_FILE defines a wrapper that runs `before`, makes the call and, if `counts` then holds, runs `describe`.
#define ON_FILE(name, parameters, arguments, before, counts, describe) \
	WRAPPER(name, parameters) {                                        \
		OPEN_CALL;                                                     \
		if (!call) return real_##name arguments;                       \
		call->opaque = true;                                           \
		before;                                                        \
		enter(call, #name, call->caller);                              \
		int code = real_##name arguments;                              \
		call->returned = true;                                         \
		struct record *r = &call->record;                              \
		if (returned(call, (counts) ? MPI_SUCCESS : code)) {           \
			r->recv.count = since_origin(call->started);               \
			describe;                                                  \
		}                                                              \
		leave(call);                                                   \
		return code;                                                   \
	}

// A call that moves no bytes counts even if it fails. Programs try to open or to delete files that are not there.
#define CONTROL(name, parameters, arguments) ON_FILE(MPI_File_##name, parameters, arguments, , true, r->comm = HANDLE(file))

ON_FILE(MPI_File_open, (MPI_Comm comm, const char *path, int mode, MPI_Info info, MPI_File *file), (comm, path, mode, info, file), , true,
	r->comm = HANDLE(comm); if (code == MPI_SUCCESS) r->object = HANDLE(*file))
ON_FILE(MPI_File_close, (MPI_File *file), (file), MPI_File closed = file ? *file : MPI_FILE_NULL, true, r->comm = HANDLE(closed))
ON_FILE(MPI_File_delete, (const char *path, MPI_Info info), (path, info), , true, )
CONTROL(sync, (MPI_File file), (file))
CONTROL(set_view, (MPI_File file, MPI_Offset offset, MPI_Datatype element, MPI_Datatype layout, const char *representation, MPI_Info info),
	(file, offset, element, layout, representation, info))
CONTROL(set_size, (MPI_File file, MPI_Offset size), (file, size))
CONTROL(preallocate, (MPI_File file, MPI_Offset size), (file, size))
CONTROL(set_info, (MPI_File file, MPI_Info info), (file, info))
CONTROL(set_atomicity, (MPI_File file, int atomic), (file, atomic))
CONTROL(seek, (MPI_File file, MPI_Offset offset, int whence), (file, offset, whence))
CONTROL(seek_shared, (MPI_File file, MPI_Offset offset, int whence), (file, offset, whence))
CONTROL(get_size, (MPI_File file, MPI_Offset *size), (file, size))
CONTROL(get_position_shared, (MPI_File file, MPI_Offset *offset), (file, offset))

static void asks_for(struct record *r, MPI_File file, MPI_Count count, MPI_Datatype type) {
	r->comm = HANDLE(file);
	r->send = side(0, 0, count, type);
	r->send.count *= r->send.size;
}

// Only a read can fall short of what it asked for, at the end of the file.
static void check_read(struct record *r, const MPI_Status *status) {
	int64_t bytes = arrived(status).count;
	if (bytes >= 0 && bytes < r->send.count) r->send.count = bytes;
}
#define check_write(r, status)

// A transfer is at a pointer, or at an offset that it is given. Each list of parameters ends with a comma.
#define POINTER_PARAMETERS MPI_File file,
#define POINTER_ARGUMENTS file,
#define OFFSET_PARAMETERS MPI_File file, MPI_Offset offset,
#define OFFSET_ARGUMENTS file, offset,

// TRANSFER wraps a read or a write, and its form with a large count. LAST is what follows the datatype.
#define TRANSFER_OF(name, COUNT, AT, last_parameter, last_argument, before, describe)                   \
	ON_FILE(name, (AT##_PARAMETERS void *data, COUNT count, MPI_Datatype type SPREAD last_parameter),   \
		(AT##_ARGUMENTS data, count, type SPREAD last_argument), before, false, asks_for(r, file, count, type); describe)
#define SPREAD(...) __VA_ARGS__
#define TRANSFER(name, ...) TRANSFER_OF(MPI_File_##name, int, __VA_ARGS__) TRANSFER_OF(MPI_File_##name##_c, MPI_Count, __VA_ARGS__)

#define BLOCKING(verb, form, AT) TRANSFER(verb##form, AT, (, MPI_Status *status), (, status), KEEP_STATUS, check_##verb(r, status))
#define NON_BLOCKING(verb, form, AT) TRANSFER(i##verb##form, AT, (, MPI_Request *request), (, request), , posted(r, request))
#define SPLIT(verb, form, AT)                                                                                            \
	TRANSFER(verb##form##_begin, AT, (), (), , )                                                                         \
	ON_FILE(MPI_File_##verb##form##_end, (MPI_File file, void *data, MPI_Status *status), (file, data, status), KEEP_STATUS, false, \
		r->comm = HANDLE(file); r->send = arrived(status))

#define ALL_FORMS(verb)                                                                 \
	BLOCKING(verb, , POINTER) NON_BLOCKING(verb, , POINTER)                             \
	BLOCKING(verb, _at, OFFSET) NON_BLOCKING(verb, _at, OFFSET)                         \
	BLOCKING(verb, _shared, POINTER) NON_BLOCKING(verb, _shared, POINTER)               \
	BLOCKING(verb, _all, POINTER) NON_BLOCKING(verb, _all, POINTER) SPLIT(verb, _all, POINTER)       \
	BLOCKING(verb, _at_all, OFFSET) NON_BLOCKING(verb, _at_all, OFFSET) SPLIT(verb, _at_all, OFFSET) \
	BLOCKING(verb, _ordered, POINTER) SPLIT(verb, _ordered, POINTER)

ALL_FORMS(read)
ALL_FORMS(write)

// The calls that start, complete and probe.
#include "recorder.h"

#include <stdlib.h>
#include <string.h>

static void append_request(MPI_Request request, const MPI_Request *where, const MPI_Status *status) {
	if (request == MPI_REQUEST_NULL) return;
	struct record part = {.type = REQUEST, .request = HANDLE(request), .where = HANDLE(where), .recv.peer = NONE};
	if (status) {
		int cancelled = 0;
		PMPI_Test_cancelled(status, &cancelled);
		part.flags = cancelled ? CANCELLED : 0;
		part.recv = arrived(status);
		part.object = fingerprint_read(part.request);
	}
	append(&part);
}

// A batch is the handles of an array of requests, which completion erases, and room for their statuses.
enum { SMALL_BATCH = 32 };
struct batch {
	MPI_Request *handles, few_handles[SMALL_BATCH];
	MPI_Status *statuses, few_statuses[SMALL_BATCH];
};

static bool keep(struct batch *batch, struct call *call, int count, const MPI_Request *requests) {
	batch->handles = batch->few_handles;
	batch->statuses = batch->few_statuses;
	if (count > SMALL_BATCH) {
		batch->statuses = call->scratch = malloc(count * (sizeof(MPI_Status) + sizeof(MPI_Request)));
		if (!call->scratch) return false;
		batch->handles = (MPI_Request *)(batch->statuses + count);
	}
	if (count > 0 && requests) memcpy(batch->handles, requests, count * sizeof *requests);
	return true;
}

// completed appends so many requests of a batch: those at the indices, or else the first.
static void completed(struct batch *batch, int count, const int *indices, const MPI_Request *requests, const MPI_Status *statuses) {
	for (int i = 0; i < count; i++) {
		int index = indices ? indices[i] : i;
		append_request(batch->handles[index], &requests[index], &statuses[i]);
	}
}

// Without memory for a batch the recording ends, which leaves it partial.
#define KEEP_BATCH(count, arguments)              \
	struct batch batch;                           \
	if (!keep(&batch, call, count, requests)) {  \
		ring = NULL;                              \
		return real arguments;                    \
	}
#define WRAP_ONE(name, parameters, arguments, count, describe) \
	WRAP_WITH(name, parameters, arguments, KEEP_BATCH(count, arguments) KEEP_STATUS, describe)
#define WRAP_MANY(name, parameters, arguments, describe) \
	WRAP_WITH(name, parameters, arguments, KEEP_BATCH(count, arguments) if (statuses == MPI_STATUSES_IGNORE) statuses = batch.statuses, describe)

WRAP_ONE(MPI_Wait, (MPI_Request *requests, MPI_Status *status), (requests, status), 1,
	completed(&batch, 1, NULL, requests, status))
WRAP_ONE(MPI_Test, (MPI_Request *requests, int *flag, MPI_Status *status), (requests, flag, status), 1,
	completed(&batch, *flag != 0, NULL, requests, status))
WRAP_ONE(MPI_Waitany, (int count, MPI_Request requests[], int *index, MPI_Status *status), (count, requests, index, status), count,
	completed(&batch, *index != MPI_UNDEFINED, index, requests, status))
WRAP_ONE(MPI_Testany, (int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status), (count, requests, index, flag, status), count,
	completed(&batch, *flag && *index != MPI_UNDEFINED, index, requests, status))
WRAP_MANY(MPI_Waitall, (int count, MPI_Request requests[], MPI_Status *statuses), (count, requests, statuses),
	completed(&batch, count, NULL, requests, statuses))
WRAP_MANY(MPI_Testall, (int count, MPI_Request requests[], int *flag, MPI_Status *statuses), (count, requests, flag, statuses),
	completed(&batch, *flag ? count : 0, NULL, requests, statuses))
WRAP_MANY(MPI_Waitsome, (int count, MPI_Request requests[], int *done, int indices[], MPI_Status *statuses), (count, requests, done, indices, statuses),
	completed(&batch, *done == MPI_UNDEFINED ? 0 : *done, indices, requests, statuses))
WRAP_MANY(MPI_Testsome, (int count, MPI_Request requests[], int *done, int indices[], MPI_Status *statuses), (count, requests, done, indices, statuses),
	completed(&batch, *done == MPI_UNDEFINED ? 0 : *done, indices, requests, statuses))
WRAP_WITH(MPI_Request_get_status, (MPI_Request request, int *flag, MPI_Status *status), (request, flag, status), KEEP_STATUS,
	if (*flag) append_request(request, NULL, status))
WRAP_ONE(MPI_Request_get_status_any, (int count, const MPI_Request requests[], int *index, int *flag, MPI_Status *status), (count, requests, index, flag, status), count,
	completed(&batch, *flag && *index != MPI_UNDEFINED, index, requests, status))
WRAP_MANY(MPI_Request_get_status_all, (int count, const MPI_Request requests[], int *flag, MPI_Status *statuses), (count, requests, flag, statuses),
	completed(&batch, *flag ? count : 0, NULL, requests, statuses))
WRAP_MANY(MPI_Request_get_status_some, (int count, const MPI_Request requests[], int *done, int indices[], MPI_Status *statuses), (count, requests, done, indices, statuses),
	completed(&batch, *done == MPI_UNDEFINED ? 0 : *done, indices, requests, statuses))

WRAP(MPI_Start, (MPI_Request *request), (request), append_request(*request, request, NULL))
WRAP(MPI_Startall, (int count, MPI_Request requests[]), (count, requests),
	for (int i = 0; i < count; i++) append_request(requests[i], &requests[i], NULL))

// A program may free a request that it has cancelled, or forget it, and so never learn the outcome.
static void append_outcome(const MPI_Request *request) {
	int over = 0;
	MPI_Status status = {0};
	if (PMPI_Request_get_status(*request, &over, &status) == MPI_SUCCESS && over) append_request(*request, request, &status);
}

WRAP(MPI_Cancel, (MPI_Request *request), (request), posted(r, request); append_outcome(request))
WRAP_WITH(MPI_Request_free, (MPI_Request *request), (request), MPI_Request handle = request ? *request : MPI_REQUEST_NULL,
	r->request = HANDLE(handle); r->where = HANDLE(request))

static void probed(struct record *r, int source, MPI_Comm comm, bool found, const MPI_Status *status, const MPI_Message *message) {
	r->comm = HANDLE(comm);
	if (!found) return;
	r->flags |= FOUND;
	if (source == MPI_ANY_SOURCE) r->flags |= WILDCARD;
	r->recv = arrived(status);
	if (message) r->object = HANDLE(*message);
}

WRAP_WITH(MPI_Probe, (int source, int tag, MPI_Comm comm, MPI_Status *status), (source, tag, comm, status), KEEP_STATUS,
	probed(r, source, comm, true, status, NULL))
WRAP_WITH(MPI_Iprobe, (int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status), (source, tag, comm, flag, status), KEEP_STATUS,
	r->where = call->entered; probed(r, source, comm, *flag, status, NULL))
WRAP_WITH(MPI_Mprobe, (int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status), (source, tag, comm, message, status), KEEP_STATUS,
	probed(r, source, comm, true, status, message))
WRAP_WITH(MPI_Improbe, (int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message, MPI_Status *status), (source, tag, comm, flag, message, status), KEEP_STATUS,
	r->where = call->entered; probed(r, source, comm, *flag, status, message))

// A partitioned request has its number of partitions as `object`, and so has a call that makes some ready.
WRAP(MPI_Psend_init, (const void *buffer, int partitions, MPI_Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Info info, MPI_Request *request),
	(buffer, partitions, count, type, peer, tag, comm, info, request),
	r->comm = HANDLE(comm); r->send = side(peer, tag, partitions * count, type); r->object = partitions; posted(r, request))
WRAP(MPI_Precv_init, (void *buffer, int partitions, MPI_Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Info info, MPI_Request *request),
	(buffer, partitions, count, type, peer, tag, comm, info, request),
	r->comm = HANDLE(comm); r->recv = side(peer, tag, partitions * count, type); posted(r, request))
WRAP(MPI_Pready, (int partition, MPI_Request request), (partition, request), r->request = HANDLE(request); r->object = 1)
WRAP(MPI_Pready_range, (int low, int high, MPI_Request request), (low, high, request), r->request = HANDLE(request); r->object = high - low + 1)
WRAP(MPI_Pready_list, (int length, const int partitions[], MPI_Request request), (length, partitions, request), r->request = HANDLE(request); r->object = length)
WRAP(MPI_Parrived, (MPI_Request request, int partition, int *flag), (request, partition, flag), if (*flag) append_request(request, NULL, NULL))

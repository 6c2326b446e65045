// The calls that make and free communicators.
#include "recorder.h"

#define MAKE(name, parameters, arguments) WRAP(name, parameters, arguments, made(r, parent, *comm))

// A duplicate has its parent's members, which the scribe knows.
#define DUPLICATE(name, parameters, arguments, more) WRAP(name, parameters, arguments, r->comm = HANDLE(parent); r->object = HANDLE(*comm); more)

DUPLICATE(MPI_Comm_dup, (MPI_Comm parent, MPI_Comm *comm), (parent, comm), )
DUPLICATE(MPI_Comm_dup_with_info, (MPI_Comm parent, MPI_Info info, MPI_Comm *comm), (parent, info, comm), )
DUPLICATE(MPI_Comm_idup, (MPI_Comm parent, MPI_Comm *comm, MPI_Request *request), (parent, comm, request), posted(r, request))
MAKE(MPI_Comm_split, (MPI_Comm parent, int color, int key, MPI_Comm *comm), (parent, color, key, comm))
MAKE(MPI_Comm_split_type, (MPI_Comm parent, int type, int key, MPI_Info info, MPI_Comm *comm), (parent, type, key, info, comm))
MAKE(MPI_Comm_create, (MPI_Comm parent, MPI_Group group, MPI_Comm *comm), (parent, group, comm))
MAKE(MPI_Comm_create_group, (MPI_Comm parent, MPI_Group group, int tag, MPI_Comm *comm), (parent, group, tag, comm))
MAKE(MPI_Intercomm_merge, (MPI_Comm parent, int high, MPI_Comm *comm), (parent, high, comm))
MAKE(MPI_Cart_create, (MPI_Comm parent, int dimensions, const int sizes[], const int periods[], int reorder, MPI_Comm *comm),
	(parent, dimensions, sizes, periods, reorder, comm))
MAKE(MPI_Cart_sub, (MPI_Comm parent, const int kept[], MPI_Comm *comm), (parent, kept, comm))
MAKE(MPI_Graph_create, (MPI_Comm parent, int nodes, const int index[], const int edges[], int reorder, MPI_Comm *comm),
	(parent, nodes, index, edges, reorder, comm))
MAKE(MPI_Dist_graph_create,
	(MPI_Comm parent, int count, const int sources[], const int degrees[], const int destinations[], const int weights[], MPI_Info info, int reorder, MPI_Comm *comm),
	(parent, count, sources, degrees, destinations, weights, info, reorder, comm))
MAKE(MPI_Dist_graph_create_adjacent,
	(MPI_Comm parent, int in, const int sources[], const int in_weights[], int out, const int destinations[], const int out_weights[], MPI_Info info, int reorder, MPI_Comm *comm),
	(parent, in, sources, in_weights, out, destinations, out_weights, info, reorder, comm))

DUPLICATE(MPI_Comm_idup_with_info, (MPI_Comm parent, MPI_Info info, MPI_Comm *comm, MPI_Request *request), (parent, info, comm, request), posted(r, request))
WRAP(MPI_Comm_create_from_group, (MPI_Group group, const char *tag, MPI_Info info, MPI_Errhandler handler, MPI_Comm *comm),
	(group, tag, info, handler, comm), made(r, MPI_COMM_NULL, *comm))

// The two groups of an inter-communicator have no parent in common.
WRAP(MPI_Intercomm_create, (MPI_Comm local, int leader, MPI_Comm peers, int remote_leader, int tag, MPI_Comm *comm),
	(local, leader, peers, remote_leader, tag, comm), made(r, MPI_COMM_NULL, *comm))
WRAP(MPI_Intercomm_create_from_groups,
	(MPI_Group local, int leader, MPI_Group remote, int remote_leader, const char *tag, MPI_Info info, MPI_Errhandler handler, MPI_Comm *comm),
	(local, leader, remote, remote_leader, tag, info, handler, comm), made(r, MPI_COMM_NULL, *comm))

#define FREE(name) \
	WRAP_WITH(name, (MPI_Comm *comm), (comm), MPI_Comm freed = comm ? *comm : MPI_COMM_NULL, r->comm = HANDLE(freed))

FREE(MPI_Comm_free)
FREE(MPI_Comm_disconnect)

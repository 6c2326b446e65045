package record

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
)

// local matches the functions that need no wrapper, without their MPI_ or MPIX_ and the _c of a large count. They
// wait for no other rank, so their time is computation. What their callbacks call is recorded like any other call.
var local = regexp.MustCompile(`^(` + strings.Join(strings.Fields(`
	(T|Type|Group|Info|Op|Status|Errhandler|Error|Keyval|Attr|Abi|Aint|Grequest|Async)_\w+
	\w+_(c2f|f2c|toint|fromint)  [A-Z_0-9]+  (Add|Remove|Delete)_error_\w+
	(Comm|Win|File|Session)_(create|call|get|set)_errhandler(_x)?
	(Comm|Win)_((create|free)_keyval|(get|set|delete)_attr|(get|set)_name|get_info)
	Abort Initialized Finalized Is_thread_main Query_thread Wtime Wtick Address Alloc_mem Free_mem
	Get_(address|count|elements|elements_x|hw_resource_info|library_version|processor_name|version)
	Pack Pack_size Pack_external Pack_external_size Unpack Unpack_external Reduce_local Register_datarep Test_cancelled
	Buffer_attach Session_(attach_buffer|init|finalize|[gs]et_info|get_nth_pset|get_num_psets|get_pset_info)
	Comm_(rank|size|group|compare|test_inter|remote_group|remote_size|get_parent|set_info)
	Cart_(coords|get|map|rank|shift) Cartdim_get Dims_create Topo_test
	Graph_(get|map|neighbors|neighbors_count) Graphdims_get Dist_graph_neighbors(_count)?
	(Open|Close)_port (Publish|Unpublish|Lookup)_name
	Win_(attach|detach|get_group|shared_query|sync)
	File_get_(amode|atomicity|byte_offset|group|info|position|type_extent|view)
	Query_\w+_support GPU_query_support Stream_(create|free) Comm_get_stream Comm_test_threadcomm (Start|Stop)_progress_thread
	Comm_(failure_ack|failure_get_acked|ack_failed|get_failed|is_revoked)
`), "|") + `)$`)

// A new release of a library may bring a call that waits. Until it has a wrapper, its time would pass for computation.
func TestEveryCallOfAHeaderIsWrappedOrKnownToBeLocal(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("programs are recorded only on Linux")
	}
	cache, _ := os.UserCacheDir()
	conda := filepath.Join(cache, "retrace-conda")
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("OMPI_CC", "gcc")
	t.Setenv("MPICH_CC", "gcc")
	wrapped := wrappedFunctions(t, testenv.Need(t, "mpicc.openmpi"))

	for name, compiler := range map[string]string{
		"openmpi": "mpicc.openmpi", "mpich": "mpicc.mpich",
		"openmpi5": conda + "/openmpi/bin/mpicc", "mpich5": conda + "/mpich/bin/mpicc", "abi": conda + "/mpich/bin/mpicc_abi",
	} {
		t.Run(name, func(t *testing.T) {
			declared := declaredFunctions(t, testenv.Need(t, compiler))
			if !slices.Contains(declared, "MPI_Send") || len(declared) < 400 {
				t.Fatalf("the header has only %q", declared)
			}
			for _, function := range declared {
				_, bare, _ := strings.Cut(strings.TrimSuffix(function, "_c"), "_")
				if !wrapped[function] && !local.MatchString(bare) {
					t.Errorf("%s has no wrapper, and is not known to be local", function)
				}
			}
		})
	}
}

// wrappedFunctions builds the recorder, which has the same wrappers whatever the header, and reads their entries.
func wrappedFunctions(t *testing.T, compiler string) map[string]bool {
	path, err := Build(t.Context(), compiler)
	if err != nil {
		t.Fatal(err)
	}
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	symbols, err := file.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	wrapped := map[string]bool{}
	for _, symbol := range symbols {
		if function, ok := strings.CutPrefix(symbol.Name, "entry_"); ok {
			wrapped[function] = true
		}
	}
	return wrapped
}

func declaredFunctions(t *testing.T, compiler string) (functions []string) {
	preprocess := exec.Command(compiler, "-E", "-P", "-x", "c", "-")
	preprocess.Stdin = strings.NewReader("#include <mpi.h>\n#ifdef OPEN_MPI\n#include <mpi-ext.h>\n#endif\n")
	header, err := preprocess.Output()
	if err != nil {
		t.Fatal(err)
	}
	declaration := regexp.MustCompile(`\w[\s*]+(MPIX?_\w+)\s*\(`)
	for statement := range strings.SplitSeq(string(header), ";") {
		if found := declaration.FindStringSubmatch(statement); found != nil && !strings.Contains(statement, "typedef") {
			functions = append(functions, found[1])
		}
	}
	return functions
}

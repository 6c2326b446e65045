package main

import (
	"encoding/json"
	"flag"
	"fmt"
	goconstant "go/constant"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace/internal/testkit/spmd"
	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
)

var update = flag.Bool("update", false, "add what is new to testdata/surface.txt")

// TestSurface holds the product to what a user's program can depend on: commands, flags, JSON
// fields, Parquet columns, and the Go names that the manual shows. Run it with -update before a release.
func TestSurface(t *testing.T) {
	const path = "testdata/surface.txt"
	promised := strings.FieldsFunc(readFile(t, path), func(r rune) bool { return r == '\n' })
	objects := exportedObjects(publicPackages(t))
	others := slices.Concat(flagSurface(), dataSurface(t))
	present := slices.Concat(others, describeObjects(objects))
	for _, line := range promised {
		if !slices.Contains(present, line) {
			t.Errorf("a promise is broken: %s", line)
		}
	}
	if *update {
		promised = slices.Concat(promised, others, shownLines(t, objects))
		slices.Sort(promised)
		if err := os.WriteFile(path, []byte(strings.Join(slices.Compact(promised), "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

const module = "github.com/retrace-mpi/retrace"

func publicPackages(t *testing.T) (packages []*types.Package) {
	listing, _ := execute(t, testenv.Root(), "go", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", ".", "./exporters/...", "./measure/...")
	exports := map[string]string{}
	for line := range strings.Lines(listing) {
		path, export, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = export
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for path := range exports {
		if !strings.HasPrefix(path, module) || slices.Contains(strings.Split(path, "/"), "internal") {
			continue
		}
		pkg, err := compiled.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		packages = append(packages, pkg)
	}
	return packages
}

func exportedObjects(packages []*types.Package) (objects []types.Object) {
	for _, pkg := range packages {
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				objects = append(objects, object)
			}
		}
	}
	return objects
}

// shownLines describes the names that the README, the manual and the runnable examples show, and
// the types that those hand to a user. Of fields and methods it keeps the ones that are shown.
func shownLines(t *testing.T, objects []types.Object) (lines []string) {
	var manual strings.Builder
	for _, pattern := range []string{"README.md", "docs/*.md", "example_test.go", "*/example_test.go", "*/*/example_test.go"} {
		files, _ := filepath.Glob(testenv.Root(pattern))
		for _, file := range files {
			if filepath.Base(file) != "contributing.md" {
				manual.WriteString(readFile(t, file))
			}
		}
	}
	qualified := regexp.MustCompile(`\b[a-z]\w*\.[A-Z]\w*`)
	member := regexp.MustCompile(`^go \S+ \w+\.(\w+) `)
	reached := qualified.FindAllString(manual.String(), -1)
	for i := 0; i < len(reached); i++ {
		if slices.Index(reached, reached[i]) < i {
			continue
		}
		for _, object := range objects {
			if object.Pkg().Name()+"."+object.Name() != reached[i] {
				continue
			}
			for _, line := range describeObjects([]types.Object{object}) {
				m := member.FindStringSubmatch(line)
				if m == nil || regexp.MustCompile(`\.`+m[1]+`\b|[{ \t]`+m[1]+`: |`+"`"+m[1]+"`").MatchString(manual.String()) {
					lines = append(lines, line)
					reached = append(reached, qualified.FindAllString(line, -1)...)
				}
			}
		}
	}
	return lines
}

func describeObjects(objects []types.Object) (lines []string) {
	for _, object := range objects {
		for _, text := range describeObject(object) {
			lines = append(lines, "go retrace"+strings.TrimPrefix(object.Pkg().Path(), module)+": "+text)
		}
	}
	return lines
}

// describeObject gives a line to each field and method, and leaves out the names of parameters.
func describeObject(object types.Object) []string {
	var text func(types.Type) string
	text = func(t types.Type) string {
		signature, ok := t.(*types.Signature)
		if !ok {
			return types.TypeString(t, (*types.Package).Name)
		}
		list := func(tuple *types.Tuple) string {
			var parts []string
			for v := range tuple.Variables() {
				parts = append(parts, text(v.Type()))
			}
			return "(" + strings.Join(parts, ", ") + ")"
		}
		parameters := list(signature.Params())
		if signature.Variadic() {
			parameters = strings.TrimSuffix(parameters, ")") + "...)"
		}
		return strings.TrimSuffix("func"+parameters+" "+list(signature.Results()), " ()")
	}
	name := object.Name()
	if constant, ok := object.(*types.Const); ok && constant.Val().Kind() == goconstant.String {
		return []string{fmt.Sprintf("%s %s = %v", name, text(object.Type()), constant.Val())}
	}
	if _, ok := object.(*types.TypeName); !ok {
		return []string{name + " " + text(object.Type())}
	}
	lines := []string{"type " + name + " " + text(object.Type().Underlying())}
	structure, ok := object.Type().Underlying().(*types.Struct)
	if ok {
		lines[0] = "type " + name + " struct"
		for field := range structure.Fields() {
			if field.Exported() && field.Embedded() {
				lines = append(lines, name+" embeds "+text(field.Type()))
			} else if field.Exported() {
				lines = append(lines, name+"."+field.Name()+" "+text(field.Type()))
			}
		}
	}
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		// Those promoted from an exported field are listed with its type.
		if path := method.Index(); method.Obj().Exported() && (len(path) == 1 || !structure.Field(path[0]).Exported()) {
			lines = append(lines, name+"."+method.Obj().Name()+" "+text(method.Type()))
		}
	}
	return lines
}

func flagSurface() (lines []string) {
	for _, c := range commands() {
		flags := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
		c.setup(flags)
		lines = append(lines, "command "+c.name)
		flags.VisitAll(func(f *pflag.Flag) {
			if !f.Hidden {
				lines = append(lines, "command "+c.name+" --"+f.Name)
			}
		})
	}
	return lines
}

// crowdedFarm is a recording whose master waited for a core, and gave three tasks to its slower worker.
const crowdedFarm = `0 recording 1 library=openmpi release=5.0.11
0 send 1 0 0
0 send 2 0 0
0 recv 1 0 0 any=1
0 send 1 0 0
0 recv 1 0 0 any=1
0 send 1 0 0
0 recv 2 0 0 any=1
0 recv 1 0 0 any=1
0 measured 0 10 waited=3 waited-in-calls=0
1 recv 0 0 0
1 compute 2s
1 send 0 0 0
1 recv 0 0 0
1 compute 2s
1 send 0 0 0
1 recv 0 0 0
1 compute 2s
1 send 0 0 0
2 recv 0 0 0
2 compute 1s
2 send 0 0 0
`

// dataSurface runs the commands on inputs that bring out the optional fields too.
func dataSurface(t *testing.T) (lines []string) {
	dir := besideTestdata(t)
	files := map[string]string{
		"odd.txt":   "0 location a.c 1\n0 compute 1e6\n0 isend 1 0 1 -1\n0 isend 1 0 1 -1\n0 bcast 1 0\n1 recv 0 0 1 6\n1 recv 0 0 1 6\n1 bcast 1 0\n",
		"other.txt": "0 location a.c 1\n0 compute 2e6\n0 isend 1 0 1 6\n0 isend 1 0 1 6\n0 bcast 1 1\n1 recv 0 0 1e0 6\n1 recv 0 0 1 6\n1 bcast 1 1\n",
		"short.txt": "0 init\n",
		"jobs.ini":  "[measured]\ntrace = otf2/traces.otf2\n",
		"farm.txt":  crowdedFarm,
	}
	for _, ranks := range []int{9, 16, 25} {
		program := spmd.Program{Axes: 2, Steps: 2, Phases: []string{"halo", "dot", "collect"}}
		files[fmt.Sprintf("%d.txt", ranks)] = program.Text(ranks)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, line := range []string{
		"replay --jobs testdata/jobs.ini --platform testdata/cluster.xml --explain --parquet tables",
		"replay odd.txt --partial --explain --cfg smpi/init:0 --otf2 otf2", "replay otf2/traces.otf2 --partial", "replay --jobs jobs.ini --partial",
		"check odd.txt", "diff odd.txt other.txt", "diff odd.txt short.txt", "diff short.txt odd.txt",
		"sweep odd.txt --partial --platform testdata/cluster.xml --hostfile testdata/hostfile --cfg smpi/init:0 --cfg smpi/init:1e20 --out sweep",
		"replay farm.txt --explain --parquet farm", "compare farm", "sweep farm.txt --ranks-per-node 1,3 --map-by node --out farms/sweep",
		"scaling 9.txt 16.txt 25.txt --ranks 144 --parquet scaling",
	} {
		words := append(strings.Fields(line), "--json")
		command := exec.CommandContext(t.Context(), "retrace", words...)
		command.Dir = dir
		output, status := command.Output()
		var value any
		if err := json.Unmarshal(output, &value); err != nil {
			t.Fatalf("%s: %v, %v", line, status, err)
		}
		lines = appendFields(lines, "json "+words[0]+" ", value)
	}
	tables, err := filepath.Glob(filepath.Join(dir, "*", "*.parquet"))
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range tables {
		content := strings.NewReader(readFile(t, file))
		table, err := parquet.OpenFile(content, content.Size())
		if err != nil {
			t.Fatal(err)
		}
		name := filepath.Base(file)
		if filepath.Base(filepath.Dir(file)) == "sweep" {
			name = "sweep"
		}
		for _, column := range table.Schema().Fields() {
			lines = append(lines, fmt.Sprintf("parquet %s %s %v", name, column.Name(), column.Type().Kind()))
		}
	}
	return lines
}

func appendFields(lines []string, path string, value any) []string {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			lines = appendFields(lines, path+"."+key, field)
		}
	case []any:
		for _, element := range value {
			lines = appendFields(lines, path+"[]", element)
		}
	case nil:
	default:
		lines = append(lines, fmt.Sprintf("%s %T", path, value))
	}
	return lines
}

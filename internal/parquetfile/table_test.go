package parquetfile

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os/exec"
	"reflect"
	"strconv"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
)

type row struct {
	Small  int32    `parquet:"small"`
	Large  *int64   `parquet:"large"`
	Date   float64  `parquet:"date"`
	Never  *float64 `parquet:"never"`
	Name   *string  `parquet:"name"`
	Nobody *string  `parquet:"nobody"`
}

func TestRowsComeBackAcrossPagesAndGroups(t *testing.T) {
	for _, n := range []int{0, 1, pageRows, groupRows, groupRows + pageRows + 3} {
		rng := rand.New(rand.NewPCG(uint64(n), 0))
		var file bytes.Buffer
		table := New(&file)
		small, large := NewColumn[int32](table, "small"), NewNullable[int64](table, "large")
		date, never := NewColumn[float64](table, "date"), NewNullable[float64](table, "never")
		name, nobody := NewText(table, "name"), NewText(table, "nobody")
		want := make([]row, n)
		for i := range want {
			r, integer, text := &want[i], rng.Int64()-math.MaxInt64/2, ""
			r.Small, r.Date = int32(rng.Uint32()), rng.NormFloat64()
			if integer >= 0 {
				r.Large = &integer
			}
			if rng.IntN(3) > 0 {
				text = "é" + strconv.Itoa(i/1000+rng.IntN(9))
				r.Name = &text
			}
			small.Add(r.Small)
			large.AddNatural(integer)
			date.Add(r.Date)
			never.Add(1, false)
			name.AddString(text)
			nobody.Add(Null)
			table.EndRow()
		}
		if err := table.Close("test", map[string]string{"key": "value\xff"}); err != nil {
			t.Fatal(err)
		}
		reader := bytes.NewReader(file.Bytes())
		got, err := parquet.Read[row](reader, reader.Size())
		if err != nil || len(got) != n || n > 0 && !reflect.DeepEqual(got, want) {
			t.Fatalf("%d rows come back as %d others: %v", n, len(got), err)
		}
		opened, err := parquet.OpenFile(reader, reader.Size())
		if err != nil {
			t.Fatal(err)
		}
		if value, _ := opened.Lookup("key"); value != "value\uFFFD" {
			t.Errorf("the metadata holds %q", value)
		}
		if groups := len(opened.RowGroups()); groups != (n+groupRows-1)/groupRows {
			t.Errorf("%d rows make %d row groups", n, groups)
		}
		if n > groupRows { // its first group and first page are whole, and its last ones are not
			t.Run("pandas", func(t *testing.T) { pandasReads(t, file.Bytes(), want) })
		}
	}
}

// pandasReads checks every value with Arrow's reader, which shares no code with the encoders.
func pandasReads(t *testing.T, file []byte, want []row) {
	python := exec.Command(testenv.Python(t, "pandas, pyarrow"), "-c", `
import io, json, sys, pandas
frame = pandas.read_parquet(io.BytesIO(sys.stdin.buffer.read())).astype(object)
print(json.dumps(frame.where(frame.notna(), None).to_dict('records')))`)
	python.Stdin, python.Stderr = bytes.NewReader(file), t.Output()
	out, err := python.Output()
	if err != nil {
		t.Fatal(err)
	}
	var got []row
	if err := json.Unmarshal(out, &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%d rows come back as %d others: %v", len(want), len(got), err)
	}
}

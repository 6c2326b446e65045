package parquet

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"unsafe"

	parquetgo "github.com/parquet-go/parquet-go"
)

// scramble sets each field of a struct to a random value, a third of them zero.
func scramble(rng *rand.Rand, v reflect.Value) {
	v = reflect.NewAt(v.Type(), unsafe.Pointer(v.UnsafeAddr())).Elem()
	switch n := rng.IntN(3) * (rng.IntN(7) - 2); {
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			scramble(rng, v.Field(i))
		}
	case v.Kind() == reflect.Pointer && n != 0:
		v.Set(reflect.New(v.Type().Elem()))
		scramble(rng, v.Elem())
	case v.Kind() == reflect.String:
		v.SetString("abcdefgh"[:max(n, 0)])
	case v.Kind() == reflect.Bool:
		v.SetBool(n > 0)
	case v.CanInt():
		v.SetInt(int64(n))
	case v.CanFloat():
		v.SetFloat(float64(n) / 3)
	}
}

// sameAsByRows holds a table of random rows to the one that the library makes of them.
func sameAsByRows[Row any](t *testing.T, count int) {
	rng, rows := rand.New(rand.NewPCG(1, uint64(count))), make([]Row, count)
	for i := range rows {
		scramble(rng, reflect.ValueOf(&rows[i]).Elem())
	}
	path := filepath.Join(t.TempDir(), "table")
	table, err := createFile[Row](path, nil)
	if err != nil {
		t.Fatal(err)
	}
	var plain bytes.Buffer
	for _, err := range []error{table.add(slices.Values(rows)), table.Close(), parquetgo.Write(&plain, rows)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	written, _ := os.ReadFile(path)
	if got, want := valuesOf(t, written), valuesOf(t, plain.Bytes()); len(got) != count || !slices.EqualFunc(got, want, parquetgo.Row.Equal) {
		t.Errorf("a table of %d of %T differs", count, rows[0])
	}
}

func valuesOf(t *testing.T, file []byte) (all []parquetgo.Row) {
	reader := parquetgo.NewReader(bytes.NewReader(file))
	for row := make([]parquetgo.Row, 1); len(all) < int(reader.NumRows()); {
		if n, err := reader.ReadRows(row); n == 0 {
			t.Fatal(err)
		}
		all = append(all, row[0].Clone())
	}
	return all
}

func TestColumnsHoldWhatRowsWould(t *testing.T) {
	type otherKinds struct {
		Flag  bool    `parquet:"flag"`
		Count int     `parquet:"count,optional"`
		Name  string  `parquet:"name"`
		Text  *string `parquet:"text"`
	}
	sameAsByRows[explainedRow](t, 3000)
	sameAsByRows[messageRow](t, 3000)
	sameAsByRows[otherKinds](t, groupRows+10)
}

package parquet

import (
	"os"
	"path/filepath"
	"strings"

	parquetgo "github.com/parquet-go/parquet-go"
)

// A tableName is the name of a table's file.
type tableName string

const (
	eventsTable    tableName = "events.parquet"
	messagesTable  tableName = "messages.parquet"
	ranksTable     tableName = "ranks.parquet"
	energyTable    tableName = "energy.parquet"
	profileTable   tableName = "profile.parquet"
	functionsTable tableName = "functions.parquet"
	linksTable     tableName = "links.parquet"
	pathTable      tableName = "critical_path.parquet"
)

// tableNames lists every table that a Writer can write.
var tableNames = []tableName{eventsTable, messagesTable, ranksTable, energyTable, profileTable, functionsTable, linksTable, pathTable}

// Tables returns the names of the tables in a folder that a [Writer] of any version has written.
// It leaves out a file that has such a name but another maker.
func Tables(dir string) []string {
	var names []string
	for _, name := range tableNames {
		if isOurs(filepath.Join(dir, string(name))) {
			names = append(names, string(name))
		}
	}
	return names
}

func isOurs(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	table, err := parquetgo.OpenFile(file, info.Size(), parquetgo.SkipPageIndex(true), parquetgo.SkipBloomFilters(true))
	return err == nil && strings.HasPrefix(table.Metadata().CreatedBy, creator+" version ")
}

// clearFolder makes the folder, and removes the tables of an earlier run, which would be read with this one's.
func clearFolder(dir string) error {
	for _, name := range Tables(dir) {
		if err := os.Remove(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return os.MkdirAll(dir, 0o777)
}

package history

import "strings"

// storedSize is the value of an entry that says how many rows a lookup table has. It is a stored format.
type storedSize struct {
	Format int `json:"version"`
	Rows   int `json:"rows"`
}

// SizeEntry notes the size of a table, by which a replica that starts can tell that it has shrunk. Unlike other entries,
// it replaces the earlier one of its key.
func SizeEntry(table string, rows int) Entry {
	return Entry{Key: sizeKind + table, Value: marshal(storedSize{storedFormat, rows})}
}

func (l *Log) addSize(e Entry) error {
	var stored storedSize
	err := unmarshal(e.Value, &stored, &stored.Format)
	if err == nil {
		l.Sizes[strings.TrimPrefix(e.Key, sizeKind)] = stored.Rows
	}
	return err
}

package value

import "strings"

// Kind is the type of a value or, with several bits set, the types that an expression may have.
type Kind uint16

// The kinds.
const (
	Nil Kind = 1 << iota
	Bool
	Text
	Number
	Bytes // a key, header or string that is not UTF-8
	List
	Object
	Time
	Duration
	Zone
	Secret    // only hmacSHA256 takes one
	Tombstone // only a transform's result may be one
	Drop      // only a transform's result may be one
	Opaque    // a prepared argument, such as a compiled pattern; no expression has this kind

	// JSON is what a record can hold.
	JSON = Nil | Bool | Number | Text | Bytes | List | Object
	// Any is what may go into a list or an object.
	Any = JSON | Time | Duration | Zone
)

var kindNames = [...]string{
	"nil", "a bool", "text", "a number", "binary data", "a list", "an object", "a time", "a duration", "a time zone",
	"a secret", "tombstone()", "drop()", "an argument",
}

// String names the kinds as they read in a message: "text or a number".
func (k Kind) String() string {
	if k|Nil == JSON {
		return "a JSON value"
	}
	if k&^Nil != 0 {
		k &^= Nil
	}
	if k&Text != 0 {
		k &^= Bytes
	}
	names := make([]string, 0, len(kindNames))
	for i, name := range kindNames {
		if k&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " or " + names[last]
	}
	return strings.Join(names, "")
}

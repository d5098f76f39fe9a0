package bridge

import (
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"
)

type sealKey struct{}

// Seal says that the host has checked the streams that are built so far, and cannot check any more.
func Seal(res *service.Resources) { res.SetGeneric(sealKey{}, true) }

// Admit is for the constructor of an input that commits a position. It refuses one that comes after Seal.
func Admit(res *service.Resources) error {
	if _, sealed := res.GetGeneric(sealKey{}); sealed {
		return errors.New("a stream that comes from the streams API, --watcher or a template cannot be checked for components that lose records, " +
			"so it cannot use this input: put the stream in a file, with this input written out, and restart")
	}
	return nil
}

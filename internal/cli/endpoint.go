package cli

import (
	"errors"
	"net/http"
	"reflect"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// registerEndpoint adds a path to Benthos's HTTP server. The public API has no way to, and the manager behind it
// has a type that cannot be named from here, hence the reflection. The tests of /ready hold it to each upgrade.
func registerEndpoint(res *service.Resources, path, description string, handler http.HandlerFunc) error {
	type registrar interface {
		RegisterEndpoint(path, description string, handler http.HandlerFunc)
	}
	if unwrap := reflect.ValueOf(res.XUnwrapper()).MethodByName("Unwrap"); unwrap.IsValid() {
		if manager, ok := unwrap.Call(nil)[0].Interface().(registrar); ok {
			manager.RegisterEndpoint(path, description, handler)
			return nil
		}
	}
	return errors.New("this version of Benthos gives no access to its HTTP server")
}

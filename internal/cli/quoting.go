package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/job"
)

// checkQuoting looks for what only the text of a config shows. It comes before Benthos reads the files, whose own
// errors would not name the cause and may quote a secret. Other faults are left to Benthos.
func (in invocation) checkQuoting() error {
	args := slices.Clone(in.resources())
	switch in.Command.Name {
	case "test", "blobl":
		return nil // a test sets variables of its own, and a mapping is no YAML
	case "lint":
		args = append(args, in.text("config"))
	default:
		args = append(args, in.mainFile())
	}
	files, _ := job.Files(slices.DeleteFunc(append(args, in.Args().Slice()...), func(arg string) bool { return arg == "" })...)
	var errs []error
	checked := map[string]bool{}
	for _, file := range files {
		if !checked[file.Path] && !isPipe(file.Path) {
			errs, checked[file.Path] = append(errs, job.CheckQuoting(file.Path)), true
		}
	}
	return errors.Join(errs...)
}

func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}

// usedVariables notes the variables that Benthos asks for, which is all that we see of a config in a pipe.
type usedVariables struct{ names sync.Map }

func (u *usedVariables) lookUp(_ context.Context, name string) (string, bool) {
	u.names.Store(name, true)
	return os.LookupEnv(name)
}

// refuseUnchecked refuses a piped config if it matters how one of its variables is quoted.
func (u *usedVariables) refuseUnchecked(file string) error {
	if !isPipe(file) {
		return nil
	}
	for name := range u.names.Range {
		if !job.ReadsAlikeAnywhere(name.(string)) {
			return fmt.Errorf("%s: YAML may change the value of the variable %s, and a pipe cannot be read again to check that: save the config to a file", file, name)
		}
	}
	return nil
}

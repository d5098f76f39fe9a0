package sqlpoll

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
)

// queryArgs runs args_mapping, and gives its values as drivers take them.
func queryArgs(mapping *bloblang.Executor) ([]any, error) {
	result, err := mapping.Query(nil)
	if err != nil {
		return nil, fmt.Errorf("args_mapping: %w", err)
	}
	values, ok := result.([]any)
	if !ok {
		return nil, errors.New("args_mapping must give an array, as in root = [ 42 ]")
	}
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = value
		if number, ok := value.(json.Number); ok { // left as text, it keeps its digits
			if args[i], err = number.Int64(); err != nil {
				args[i] = number.String()
			}
		}
	}
	return args, nil
}

package rulescmd

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"

	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/plugin"
)

var errNotAList = errors.New("expected a list of rules")

// decoded reads UTF-8, or the UTF-16 with a byte order mark that Windows shells write.
func decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// readRules gives a file of rules as JSON. Its name says whether it is YAML.
func readRules(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if data, err = io.ReadAll(decoded(bytes.NewReader(data))); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if extension := strings.ToLower(filepath.Ext(path)); extension != ".yaml" && extension != ".yml" {
		return data, nil
	}
	document, err := job.DecodeYAML(path, data)
	if err != nil {
		return nil, err
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.SequenceNode {
		return nil, fmt.Errorf("%s: %w", path, errNotAList)
	}
	if data, err = plugin.RowsFromYAML(document); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

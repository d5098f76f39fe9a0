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

// The largest files of rules. Each holds far more than any job has, and YAML takes many times its size to parse.
const (
	maxJSONFile = 256 << 20
	maxYAMLFile = 32 << 20
)

// readAtMost refuses a larger file unread. A pipe has no size, so it is read up to the limit.
func readAtMost(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() <= limit {
		data, err := io.ReadAll(io.LimitReader(decoded(file), limit+1))
		if err != nil || int64(len(data)) <= limit {
			return data, err
		}
	}
	return nil, fmt.Errorf("%s is larger than %d MiB, the most for such a file of rules: check that it is the right file", path, limit>>20)
}

// readRules gives a file of rules as JSON.
func readRules(path string) ([]byte, error) {
	list, _, err := readRulesAndText(path)
	return list, err
}

// readRulesAndText also gives the file's own text. It is YAML if its name says so, or if it begins as an export does.
func readRulesAndText(path string) (list, text []byte, err error) {
	extension := strings.ToLower(filepath.Ext(path))
	isYAML, limit := extension == ".yaml" || extension == ".yml", int64(maxJSONFile)
	if isYAML {
		limit = maxYAMLFile
	}
	if text, err = readAtMost(path, limit); err != nil {
		return nil, nil, err
	}
	if !isYAML && !bytes.HasPrefix(text, []byte(exportHeader)) {
		return text, text, nil
	}
	list, err = yamlToJSON(path, text)
	return list, text, err
}

func yamlToJSON(path string, data []byte) ([]byte, error) {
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

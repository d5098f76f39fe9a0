package job

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sluice/sluice/internal/plugin"
)

// File is a config file that an argument of `lint` or `streams` stands for.
type File struct {
	Path     string
	StreamID string // under which `streams` runs it
}

// Files expands arguments: globs, `dir/...` and directories.
func Files(args ...string) (files []File, err error) {
	for _, arg := range args {
		matches, err := plugin.Glob(filepath.Clean(strings.TrimSuffix(arg, "...")))
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			if info, err := os.Stat(match); err != nil || !info.IsDir() {
				files = append(files, File{match, plugin.StreamID(filepath.Base(match))})
				continue
			}
			err := fs.WalkDir(os.DirFS(match), ".", func(path string, entry fs.DirEntry, err error) error {
				if ext := filepath.Ext(path); err == nil && !entry.IsDir() && (ext == ".yaml" || ext == ".yml") {
					files = append(files, File{filepath.Join(match, path), plugin.StreamID(path)})
				}
				return err
			})
			if err != nil {
				return nil, fmt.Errorf("%s: %w", match, err)
			}
		}
	}
	return files, nil
}

var yamlBlock = regexp.MustCompile("(?s)```yaml(.*?)```")

// configsIn gives the text of a file or, as `lint` does, each yaml block of a Markdown file.
func configsIn(path string) (texts []string, err error) {
	text, err := os.ReadFile(path)
	if err != nil || filepath.Ext(path) != ".md" {
		return []string{string(text)}, err
	}
	for _, at := range yamlBlock.FindAllSubmatchIndex(text, -1) {
		padding := strings.Repeat("\n", strings.Count(string(text[:at[2]]), "\n")) // so that lines count from the top
		texts = append(texts, padding+string(text[at[2]:at[3]]))
	}
	return texts, nil
}

// ReadAll is Read for a file that may be Markdown, and then holds any number of configs.
func ReadAll(path string, resourceGlobs ...string) (jobs []*Job, err error) {
	texts, err := configsIn(path)
	for i := 0; err == nil && i < len(texts); i++ {
		var j *Job
		j, err = Parse(path, []byte(texts[i]), resourceGlobs...)
		jobs = append(jobs, j)
	}
	return jobs, err
}

// CheckQuoting gives the QuotingError of a file, and no other error.
func CheckQuoting(path string) error {
	texts, _ := configsIn(path)
	for _, text := range texts {
		if _, err := parseTree(path, []byte(text)); IsQuotingError(err) {
			return err
		}
	}
	return nil
}

// IsQuotingError says whether err holds a QuotingError.
func IsQuotingError(err error) bool { return errors.As(err, new(QuotingError)) }

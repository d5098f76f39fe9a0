package configfile

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Paths lists the files that the arguments of `lint` or `streams` stand for: globs, `dir/...` and directories.
func Paths(args ...string) (paths []string, err error) {
	for _, arg := range args {
		matches, err := Glob(strings.TrimSuffix(arg, "..."))
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			if info, err := os.Stat(filepath.Clean(match)); err != nil || !info.IsDir() {
				paths = append(paths, match)
				continue
			}
			err := fs.WalkDir(os.DirFS(filepath.Clean(match)), ".", func(path string, entry fs.DirEntry, err error) error {
				if ext := filepath.Ext(path); err == nil && !entry.IsDir() && (ext == ".yaml" || ext == ".yml") {
					paths = append(paths, filepath.Join(match, path))
				}
				return err
			})
			if err != nil {
				return nil, fmt.Errorf("%s: %w", match, err)
			}
		}
	}
	return paths, nil
}

var yamlBlock = regexp.MustCompile("(?s)```yaml(.*?)```")

// ReadAll reads the config in a file or, as `lint` does, each one in the yaml blocks of a Markdown file.
func ReadAll(path string) (configs []*Config, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	texts := []string{string(text)}
	if filepath.Ext(path) == ".md" {
		texts = nil
		for _, at := range yamlBlock.FindAllSubmatchIndex(text, -1) {
			padding := strings.Repeat("\n", strings.Count(string(text[:at[2]]), "\n")) // so that lines count from the top
			texts = append(texts, padding+string(text[at[2]:at[3]]))
		}
	}
	for _, text := range texts {
		config, err := Parse(path, []byte(text))
		if err != nil {
			return nil, err
		}
		configs = append(configs, config)
	}
	return configs, nil
}

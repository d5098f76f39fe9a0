// Package docs_test holds the manual to the product. `go test ./docs -update` rewrites the generated pages.
package docs_test

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/tests/harness"
)

var update = flag.Bool("update", false, "rewrite the generated pages")

const generatedNote = "<!-- Generated: change the source, and run `go test ./docs -update`. -->\n"

func assertCurrent(t *testing.T, path, want string) {
	t.Helper()
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o600))
	}
	got, _ := os.ReadFile(path)
	assert.Equal(t, want, string(got), "docs/%s is out of date: run go test ./docs -update", path)
}

// cell makes text fit in a Markdown table.
func cell(text string) string {
	return strings.ReplaceAll(strings.Join(strings.Fields(text), " "), "|", `\|`)
}

func code(all ...string) string {
	if len(all) == 0 {
		return ""
	}
	return "`" + strings.Join(all, "`, `") + "`"
}

func row(cells ...string) string {
	for i := range cells {
		cells[i] = cell(cells[i])
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func header(cells ...string) string {
	return row(cells...) + "|" + strings.Repeat("---|", len(cells)) + "\n"
}

// pages gives the text of the manual by path.
func pages(t *testing.T) map[string]string {
	paths, err := filepath.Glob("../*.md")
	require.NoError(t, err)
	require.NoError(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".md" {
			paths = append(paths, path)
		}
		return err
	}))
	texts := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		texts[path] = string(text)
	}
	return texts
}

// Each block becomes a file, since Benthos substitutes no variables in Markdown.
func TestEveryConfigInTheManualIsWellFormedAndSafe(t *testing.T) {
	dir, blocks := t.TempDir(), 0
	for path, text := range pages(t) {
		for _, at := range regexp.MustCompile("(?s)```ya?ml(\n.*?)```").FindAllStringSubmatchIndex(text, -1) {
			padding := strings.Repeat("\n", strings.Count(text[:at[2]], "\n")) // so that a lint names the page's line
			file, err := os.CreateTemp(dir, filepath.Base(path)+"-*.yaml")
			require.NoError(t, err)
			_, err = file.WriteString(padding + text[at[2]:at[3]])
			require.NoError(t, err)
			require.NoError(t, file.Close())
			blocks++
		}
	}
	require.NotZero(t, blocks)
	output, exit := harness.Command(t, []string{"lint", "--skip-env-var-check", dir + "/..."})
	assert.Zero(t, exit, output)
}

func TestEveryLinkInTheManualLeadsToAFile(t *testing.T) {
	for path, text := range pages(t) {
		prose := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`").ReplaceAllString(text, "")
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)[)#]`).FindAllStringSubmatch(prose, -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(path), link[1]))
			assert.NoError(t, err, "in %s", path)
		}
	}
}

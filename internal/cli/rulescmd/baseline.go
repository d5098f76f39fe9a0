package rulescmd

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/sluice/sluice/internal/sql/rulestable"
)

// baseline holds the fingerprint that each row of the table had when a file was exported or last applied, by the rule's
// id. It tells an edit of the file from someone else's edit of the table. It is nil for a file that was written by hand.
//
// The file keeps it in comments at its end, apart from the rules, since it must outlast a rule that is taken out.
type baseline map[string]string

// These lines are a stored format.
const (
	exportHeader  = "# Exported by `sluice rules export`. Change the rules, and run `sluice rules apply`."
	baselineStart = "# Baseline: what each row of the table was. With it, apply keeps other people's changes. Do not edit it."
	baselineEnd   = "# End of the baseline."
)

var baselineLine = regexp.MustCompile(`^# was ([0-9a-f]{16}) (".*")$`)

func baselineOf(rows []*rulestable.Row) baseline {
	b := baseline{}
	for id, r := range rulestable.ByID(rows) {
		b[id] = r.Fingerprint()
	}
	return b
}

func (b baseline) write(out *bytes.Buffer, newline string) {
	out.WriteString(baselineStart + newline)
	for _, id := range slices.Sorted(maps.Keys(b)) {
		fmt.Fprintf(out, "# was %s %q%s", b[id], id, newline)
	}
	out.WriteString(baselineEnd + newline)
}

// rulesFile is a file of rules to apply.
type rulesFile struct {
	path     string
	rows     []*rulestable.Row
	baseline baseline

	text       []byte
	start, end int // The baseline is text[start:end].
}

func readRulesFile(path string) (*rulesFile, error) {
	list, text, err := readRulesAndText(path)
	if err != nil {
		return nil, err
	}
	f := &rulesFile{path: path, text: text}
	var nameless []*rulestable.Row
	if f.rows, nameless, err = rulestable.ReadRows(list); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(nameless) > 0 {
		return nil, fmt.Errorf("%s:\n%w", path, refusal(nameless[0].Faults))
	}
	first := rulestable.ByID(f.rows)
	for _, r := range f.rows {
		if first[r.ID] != r {
			return nil, fmt.Errorf("%s has two rules with the id %q", path, r.ID)
		}
	}
	return f, f.readBaseline()
}

func (f *rulesFile) readBaseline() error {
	const remedy = "restore it from git, or export again"
	var exported bool
	var number, offset int
	for raw := range bytes.Lines(f.text) {
		number++
		line := string(bytes.TrimRight(raw, " \t\r\n"))
		switch inside := f.baseline != nil && f.end == 0; {
		case line == exportHeader:
			exported = true
		case line == baselineStart && f.baseline != nil:
			return fmt.Errorf("%s:%d: the file has a second baseline: %s", f.path, number, remedy)
		case line == baselineStart:
			f.baseline, f.start = baseline{}, offset
		case inside && line == baselineEnd:
			f.end = offset + len(raw)
		case inside && line != "" && !f.baseline.add(line):
			return fmt.Errorf("%s:%d: this line does not belong in the baseline: move it above, %s", f.path, number, remedy)
		}
		offset += len(raw)
	}
	// With --prune, a file that has lost its end would delete the rules that stood there.
	if f.end == 0 && (exported || f.baseline != nil) {
		return fmt.Errorf("%s was exported, but the baseline at its end is missing, so it may be cut short: %s. "+
			"To apply it as a file written by hand, delete the comments that export wrote", f.path, remedy)
	}
	return nil
}

func (b baseline) add(line string) (ok bool) {
	parts := baselineLine.FindStringSubmatch(line)
	if parts == nil {
		return false
	}
	id, err := strconv.Unquote(parts[2])
	b[id] = parts[1]
	return err == nil
}

// saveBaseline replaces the file's baseline, and leaves all its other lines as they are. It writes UTF-8.
func (f *rulesFile) saveBaseline(b baseline) error {
	path, err := filepath.EvalSymlinks(f.path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Mode().Perm()&0o200 == 0 {
		return errors.New("it is not a file that may be written")
	}
	if now, err := readAtMost(path, maxJSONFile); err != nil {
		return err
	} else if !bytes.Equal(now, f.text) {
		return errors.New("it was edited meanwhile")
	}
	newline := "\n"
	if bytes.Contains(f.text[f.start:f.end], []byte("\r\n")) {
		newline = "\r\n"
	}
	text := bytes.NewBuffer(bytes.Clone(f.text[:f.start]))
	b.write(text, newline)
	text.Write(f.text[f.end:])
	return replaceFile(path, text.Bytes(), info.Mode().Perm())
}

// replaceFile never leaves half a file, since that may hold edits that are not yet in git.
func replaceFile(path string, text []byte, mode os.FileMode) error {
	next, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	_, err = next.Write(text)
	if err := errors.Join(err, next.Chmod(mode), next.Sync(), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), path)
}

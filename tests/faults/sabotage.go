package faults

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice/tests/process"
)

// A Sabotage breaks one safeguard of Sluice, to show that the suite would notice.
type Sabotage struct {
	Kinds  []string // the faults that the safeguard is there for
	Owners bool     // It takes a run with owners to show.

	file, old, new string
}

const newTerm = "func (p *Processor) newTerm(ctx context.Context, logsStart bool) *term {"

// Sabotages holds each by its name.
var Sabotages = map[string]Sabotage{
	// Offsets commit after the transaction, not in it.
	"commit": {[]string{"kill", "cut", "lost-reply"}, false, "internal/kafka/groupsession.go", "case s.sink.AtLeastOnce:", "case true:"},
	// Offsets commit with no word of the member that read them.
	"fence": {
		[]string{"evict"}, false, "internal/kafka/offsets.go", "response, err := request.RequestWith(ctx, p.client)",
		`request.Generation, request.MemberID, request.InstanceID = -1, "", nil; response, err := request.RequestWith(ctx, p.client)`,
	},
	// A batch's first and last results change places.
	"order": {
		[]string{"kill"}, false, "internal/txn/writer.go", "return session.Write(",
		"last := len(p.results) - 1; p.results[0], p.results[last] = p.results[last], p.results[0]; return session.Write(",
	},
	// One rule's failure withholds the results of all.
	"isolation": {[]string{"kill"}, true, "internal/txn/settle.go", "s.whole = s.whole || s.failed != nil && s.unowned", "s.whole = s.whole || s.failed != nil"},
	// For a second, a takeover runs the texts of the takeover before. It leaves the set of rules alone, so that owners can go on.
	"takeover": {[]string{"evict"}, true, "internal/liverules/term.go", newTerm, "var was *candidate\n" + newTerm + `
		now := &candidate{Set: p.rules.running.Set, compiled: p.rules.compiled}
		if was != nil && was.compiled != nil && !now.StartsRule(was.Set) && !was.StartsRule(now.Set) {
			p.rules.install(history.Version{Stamp: p.rules.running.Stamp, Set: was.Set}, was.compiled)
			time.AfterFunc(time.Second, func() { p.rules.work <- func(context.Context) { p.rules.running.ID = "" } })
		}
		was = now`},
}

// Build compiles the broken Sluice into a folder, and leaves the code as it is.
func (s Sabotage) Build(dir string) (binary string, err error) {
	original, broken, err := s.apply()
	if err != nil {
		return "", err
	}
	binary, patched, overlay := filepath.Join(dir, "sluice"), filepath.Join(dir, "patched"), filepath.Join(dir, "overlay.json")
	mapping, err := json.Marshal(map[string]any{"Replace": map[string]string{original: patched}})
	if err != nil {
		return "", err
	}
	for path, text := range map[string][]byte{patched: []byte(broken), overlay: mapping} {
		if err := os.WriteFile(path, text, 0o600); err != nil {
			return "", err
		}
	}
	return binary, process.Build(binary, "-overlay", overlay)
}

func (s Sabotage) apply() (path, broken string, err error) {
	root, err := process.Root()
	if err != nil {
		return "", "", err
	}
	path = filepath.Join(root, s.file)
	code, err := os.ReadFile(path)
	if err != nil {
		return "", "", err
	}
	if n := strings.Count(string(code), s.old); n != 1 {
		return "", "", fmt.Errorf("%s holds %q %d times, not once: update tests/faults/sabotage.go", s.file, s.old, n)
	}
	return path, strings.Replace(string(code), s.old, s.new, 1), nil
}

package program

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/expr-lang/expr/ast"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/funcs"
	"github.com/sluice/sluice/internal/rules/value"
)

// These checks refuse expressions that are valid but almost surely a mistake, and that would run without any error.

func (k *checker) condition(n *node) {
	switch {
	case !k.fits(n, value.Bool|value.Nil):
		err := funcs.ErrCondition(n.kinds)
		if n.form == constantForm {
			err.Hint = `for one of several values write x in ["a", "b"], and for a default, a ?? b`
		}
		k.refuse(n.at, err)
	case n.form == constantForm && (!n.written || n.constant == nil):
		k.refuse(n.at, fault.New(fault.Rule, "the condition is always %t", n.constant == value.True).
			Hinted("it reads nothing of the record: a field is this.name, with no quotes"))
	}
}

var interpolation = regexp.MustCompile(`(^|[^\w./@-])this(\.[\pL_]|\[)`)

var surrogateEscape = regexp.MustCompile(`\\u[dD][89a-fA-F]`)

func (k *checker) lintText(t *ast.StringNode) {
	at := t.Location().From
	if strings.Contains(t.Value, "\ufffd") && surrogateEscape.MatchString(string(k.code[at:t.Location().To])) { // expr garbles each half
		k.refuse(at, fault.New(fault.Rule, "this escape is half of a character").Hinted(`write the character itself, or its whole code, as in \u{1F600}`))
	}
	if !strings.Contains(t.Value, "this") || k.code[at] == '`' {
		return
	}
	if interpolation.MatchString(t.Value) || t.Value == "this" && len(k.code) == len(`"this"`) {
		k.refuse(at, fault.New(fault.Rule, "this is plain text, and reads nothing of the record").
			Hinted("write this.name outside the quotes, and join text with +; if the text is meant, put it in backquotes"))
	}
}

var bareDate = regexp.MustCompile(`^\d{4}[-/]\d\d[-/]\d\d\b`)

func (k *checker) lintDate(at int) {
	if rest := k.code[at:min(at+11, len(k.code))]; len(rest) >= 10 && bareDate.MatchString(string(rest)) {
		k.refuse(at, fault.New(fault.Rule, "this would be arithmetic, not a date").Hinted(`write "2025-03-01" for text, or date("2025-03-01")`))
	}
}

// lintHyphen refuses this.start-offset, which would subtract the record's offset.
func (k *checker) lintHyphen(t *ast.BinaryNode) {
	member, afterField := t.Left.(*ast.MemberNode)
	at := t.Location().From
	if t.Operator != "-" || !afterField || member.Location().To != at || at+1 >= len(k.code) || !unicode.IsLetter(k.code[at+1]) {
		return
	}
	word := k.code[at+1:]
	if end := slices.IndexFunc(word, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' }); end >= 0 {
		if word[end] == '(' {
			return
		}
		word = word[:end]
	}
	name := string(word)
	if name != "this" && name != "item" && name != "vars" && !slices.ContainsFunc(k.lets, func(v variable) bool { return v.name == name }) {
		k.refuse(at, fault.New(fault.Rule, "this would subtract %s", name).Hinted(`a name with a hyphen is written this["user-id"]; to subtract, put spaces around the minus`))
	}
}

func (k *checker) lintCall(n *node) {
	switch n.fn.Name {
	case "==", "!=":
		k.lintEquality(n.at, n.args[0], n.args[1])
		k.lintEquality(n.at, n.args[1], n.args[0])
	case "<", "<=", ">", ">=":
		k.lintOrdering(n.at, n.args[0], n.args[1])
	case "in":
		k.lintIn(n.at, n.args[0], n.args[1])
	case "contains", "startsWith", "endsWith":
		k.lintCase(n.args[0], n.args[1].at, n.args[1].constant)
		if part := n.args[1].constant; part.Is(value.Text) && likePattern.MatchString(part.Text()) {
			k.refuse(n.args[1].at, fault.New(fault.Rule, "%s has no wildcards", n.fn.Name).Hinted("leave them out, or use matches"))
		}
	case "omit", "pick":
		k.lintNames(n)
	case "split", "splitAfter":
		k.lintPlainText(n, patternSeparator)
	case "replace":
		k.lintPlainText(n, patternClass)
	case "substr":
		if start := n.args[1]; start.constant != nil && start.constant.Sign() < 0 {
			k.refuse(start.at, fault.New(fault.Rule, "a negative start does not count from the end").Hinted("for the last four characters, write text[-4:]"))
		}
	}
	k.lintNil(n)
}

var (
	patternClass     = regexp.MustCompile(`\\[sdwSDW]([+*{]|$)`)
	patternSeparator = regexp.MustCompile(patternClass.String() + `|^(\\[t|.$^*+?()\[\]{}])+$|^\[[^\w\]]+\]\+?$`)
)

// lintPlainText refuses a regular expression where the function takes plain text. Java's split takes one, so people try it.
func (k *checker) lintPlainText(n *node, pattern *regexp.Regexp) {
	if part := n.args[1]; part.written && part.constant.Is(value.Text) && pattern.MatchString(part.constant.Text()) {
		k.refuse(part.at, fault.New(fault.Rule, "%s takes plain text, not a pattern", n.fn.Name).
			Hinted(`write it with no escapes, as in "|", or use regexReplace; if this very text is meant, join it from two parts with +`))
	}
}

// lintNil refuses a nil that was passed to skip an argument. It would make every result nil.
func (k *checker) lintNil(n *node) {
	for i, arg := range n.args {
		if param := n.fn.Param(i); i > 0 && n.args[0].form != constantForm && funcs.Functions[n.fn.Name] == n.fn &&
			arg.form == constantForm && arg.constant == nil && param.Accepts&value.Nil == 0 && param.Lazy == funcs.Eager {
			err := fault.New(fault.Rule, "%s always gives nil, since its %s is nil", n.fn.Name, param.Name).Hinted("write %s", n.fn.Signature())
			if param.Name == "layout" {
				err.Hint = funcs.ZoneNeedsLayout
			}
			k.refuse(arg.at, err)
		}
	}
}

var likePattern = regexp.MustCompile(`^(%[^%]+%|\*[^*]+\*)$`)

const notHint = "! and not bind to what comes right after them: write !(a == b), or a not in b"

func (k *checker) lintEquality(at int, x, y *node) {
	switch {
	case x.fn == funcs.Not && y.kinds != value.Bool:
		k.refuse(x.at, fault.New(fault.Rule, "this negates only the left side").Hinted(notHint))
	case x.form == pathForm && y.form == pathForm && x.path.label == y.path.label:
		k.refuse(at, fault.New(fault.Rule, "both sides are the same"))
	case x.kinds&^value.Nil != 0 && y.kinds&^value.Nil != 0 && x.kinds&y.kinds&^value.Nil == 0:
		k.refuse(at, errCompare(x.kinds, y.kinds))
	}
	k.lintCase(x, y.at, y.constant)
}

func (k *checker) lintOrdering(at int, x, y *node) {
	const ordered = value.Number | value.Text | value.Time | value.Duration
	switch {
	case x.kinds == value.Nil && y.form != constantForm || y.kinds == value.Nil && x.form != constantForm:
		k.refuse(at, fault.New(fault.Rule, "ordering against nil is always false").Hinted("write == nil or != nil"))
	case x.fn == funcs.Not:
		k.refuse(x.at, fault.New(fault.Rule, "this negates only the left side").Hinted(notHint))
	case x.kinds&^value.Nil != 0 && y.kinds&^value.Nil != 0 && x.kinds&y.kinds&ordered == 0:
		k.refuse(at, errCompare(x.kinds, y.kinds))
	}
}

func errCompare(x, y value.Kind) *fault.Error {
	err := value.ErrCompare(x, y)
	if x|y == value.JSON|value.Time {
		err.Hint = "JSON has no times: make one with date() or fromUnix()"
	}
	return err
}

func (k *checker) lintIn(at int, x, collection *node) {
	if x.fn == funcs.Not {
		k.refuse(x.at, fault.New(fault.Rule, "this negates only the left side").Hinted(notHint))
	}
	if !collection.constant.Is(value.List) {
		return
	}
	var kinds value.Kind
	for _, item := range collection.constant.Items() {
		kinds |= item.Value.Kind()
		k.lintCase(x, collection.at, item.Value)
	}
	if kinds != 0 && x.kinds&^value.Nil != 0 && kinds&(x.kinds|value.Nil) == 0 {
		k.refuse(at, errCompare(x.kinds, kinds))
	}
}

// lintLogic refuses x == "a" && x == "b", and x != "a" || x != "b".
func (k *checker) lintLogic(n *node) {
	test, always, hint := funcs.Operators["=="], false, `x in ["a", "b"]`
	if n.form == orForm {
		test, always, hint = funcs.Operators["!="], true, `x not in ["a", "b"]`
	}
	x, y := n.args[0], n.args[1]
	if x.form == n.form {
		x = x.args[1]
	}
	if x.fn != test || y.fn != test || x.args[0].path == nil || y.args[0].path == nil || x.args[0].path.label != y.args[0].path.label ||
		x.args[1].form != constantForm || y.args[1].form != constantForm {
		return
	}
	k.folding.Reset(value.MaxSteps)
	if same, _ := k.folding.Equal(x.args[1].constant, y.args[1].constant); !same {
		k.refuse(n.at, fault.New(fault.Rule, "the condition is always %t", always).Hinted("write %s", hint))
	}
}

// lintCase refuses text that the other side of a comparison can never give.
func (k *checker) lintCase(x *node, at int, other *value.Value) {
	if !other.Is(value.Text) {
		return
	}
	if x.form == pathForm && x.path == k.paths[pathKey{name: "topic"}] && strings.ContainsAny(other.Text(), "*%") {
		k.refuse(at, fault.New(fault.Rule, "only source_topic has wildcards").Hinted(`write topic startsWith "events-", or use matches`))
	}
	if x.form != callForm {
		return
	}
	switch name, text := x.fn.Name, other.Text(); {
	case name == "lower" && text != strings.ToLower(text), name == "upper" && text != strings.ToUpper(text):
		k.refuse(at, fault.New(fault.Rule, "%s() never gives %q", name, text).Hinted("write it in %s case", name))
	case name == "type" && !slices.Contains(funcs.TypeNames, text):
		k.refuse(at, fault.New(fault.Rule, "type() never gives %q", text).Hinted("it gives bool, int, float, string, array or map; for nil, write x == nil"))
	}
}

// lintNames refuses omit(this, this.password), which would look for a field named like the password, and remove none.
func (k *checker) lintNames(n *node) {
	var fields []*node
	for _, arg := range n.args[1:] {
		if arg.form == pathForm && n.args[0].form == pathForm && strings.HasPrefix(arg.path.label, n.args[0].path.label+".") {
			fields = append(fields, arg)
		}
	}
	if len(fields) > 1 || len(fields) == 1 && n.fn.Name == "omit" {
		name := strings.TrimPrefix(fields[0].path.label, n.args[0].path.label+".")
		k.refuse(fields[0].at, fault.New(fault.Rule, "%s takes the names of fields, not their values", n.fn.Name).
			Hinted("write %q; if the record does hold the names, flatten([%s])", name, fields[0].path.label))
	}
}

// argumentHint knows the usual reasons for an argument of the wrong kind.
func argumentHint(f *funcs.Func, arg *node) string {
	switch {
	case arg.fn == funcs.Not:
		return notHint
	case f.Name == "in":
		return `a list goes in square brackets; to search text, write text contains "x"`
	case f.Name == "concat":
		return "text is joined with +"
	}
	return ""
}

package program

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/funcs"
)

// What people type when they come from SQL, Java, Python, JavaScript or Bloblang, and what to write here.

// A syntaxRule gives its hint if before matches the text up to a syntax error, and after matches the rest.
type syntaxRule struct{ before, after, hint string }

const elementHint = "a loop's element is #, as in filter(list, # > 1)"

var syntaxRules = []syntaxRule{
	{`^\s*root\b`, ``, "this is expr, not Bloblang: write the value itself, as in {id: this.id} or merge(this, {n: 1})"},
	{`(?i)^\s*(select|where)\b`, ``, `this is expr, not SQL: a filter is this.type == "x", and a transform is {id: this.id}`},
	{`(?i)\bcase\s*$`, ``, "write condition ? a : b"},
	{`(?i)\breturn\s*$`, ``, "leave out return: the expression is the result"},
	{`\b(var|const|val)\s*$`, ``, "write let x = ...; and then the result"},
	{`\bmatch\s*$`, ``, "write condition ? a : b"},
	{`(\blambda\s*|-)$`, `^(\w+\s*:|>)`, elementHint},
	{`,\s*(\w+|\(\w+\))\s*$`, `^=>`, elementHint},
	{``, `^=[<>]`, "write <= or >="},
	{`\b(NOT|Not)\s*$`, ``, "write not, in lower case, or !"},
	{`[=!]=$`, `^=`, "write == or !="},
	{`<$`, `^>`, "write !="},
	{`(?i)\bin\s*\([^()]*$`, `^,`, `a list goes in square brackets: x in ["a", "b"]`},
	{`\b(map|sortBy|groupBy|reduce)\(.*\{\s*("[^"]*"|\w+)\s*$`, `^:`, "in a loop an object goes in parentheses: map(list, ({id: .id}))"},
	{`[{,]\s*\w+\s*$`, `^[-.,}=]`, `each field is name: value, and a name with other signs goes in quotes: {"user-id": this.user.id}`},
	{`[\w\]]$`, `^\.\d`, "write list[0]"},
	{`\bif\b.*\}\s*$`, `^$`, "if needs an else; to leave a record out, use the filter or drop()"},
	{`\bf$`, `^["']`, "join text with +"},
	{`\$!?$`, `^\{`, "an expression needs no braces around it"},
	{`\$$`, `^\[`, "the record is this, as in this.user.id"},
	{`^\s*\{$`, `^\{`, "{{ }} is only for target_topic: here, write the expression alone"},
	{`\|\s*$`, ``, "write || for or, ?? for a default, or bitor(a, b)"},
	{`\|\s*[\w.]+\s*$`, ``, "write || for or, ?? for a default, or bitor(a, b)"},
	{`["']$`, `^["']`, `a quote within text is \' or \"`},
	{``, `^=`, "write == to compare; to set a field, merge(this, {name: value})"},
	{``, `^&`, "write && for and, or bitand(a, b)"},
	{``, `(?i)^is\b`, "write == nil or != nil"},
	{``, `(?i)^(not\s+)?(i?like|rlike|regexp)\b`, "write contains, startsWith, endsWith or matches"},
	{``, `(?i)^(not\s+)?between\b`, "write 1 <= x && x <= 9"},
	{``, `(?i)^(and|or|not|in|contains|matches|startswith|endswith)\b`, "the operators are and, or, not, in, contains, matches, startsWith and endsWith, in just that letter case"},
	{``, `(?i)^as\b`, "name a field as {name: value}, and convert with int(), decimal() or string()"},
	{``, `^::`, "convert with int(), decimal() or string()"},
	{``, `^(if\b|(?i:then)\b)`, "write condition ? a : b"},
	{``, `^for\b`, "write map(list, # * 2) or filter(list, # > 1)"},
	{``, `^instanceof\b`, `write type(x) == "string"`},
	{``, `^#`, "# is the element, and only within a loop such as map; a comment is /* ... */"},
	{`^\s*$`, `^\.`, "the record is this, as in this.user.id"},
	{`\.$`, `^["']`, `write this["a name"]`},
}

var syntaxPatterns = sync.OnceValue(func() (patterns [][2]*regexp.Regexp) {
	for _, rule := range syntaxRules {
		patterns = append(patterns, [2]*regexp.Regexp{regexp.MustCompile("(?s)" + rule.before), regexp.MustCompile(rule.after)})
	}
	return patterns
})

func syntaxHint(cause, before, after string) string {
	switch {
	case strings.Contains(cause, "escape"):
		return "write a pattern in backquotes, or double each backslash"
	case strings.Contains(cause, "'@'"):
		return "write topic, key, headers.name or meta.name"
	case strings.Contains(cause, "unrecognized") && strings.ContainsAny(cause, "“”‘’（）：，；！＝"):
		return "type quotes and other signs in their plain ASCII form"
	}
	for i, pattern := range syntaxPatterns() {
		if pattern[1].MatchString(after) && pattern[0].MatchString(before) {
			return syntaxRules[i].hint
		}
	}
	return ""
}

// replacements maps names from other languages to what to write here. A key lists names in lower case, without underscores.
type replacements map[string]string

func (hints replacements) find(name string) string {
	name = strings.ToLower(strings.ReplaceAll(name, "_", ""))
	for names, hint := range hints {
		if slices.Contains(strings.Fields(names), name) {
			return "write " + hint
		}
	}
	return ""
}

var foreignNames = replacements{
	"null none undefined":       "nil",
	"true":                      "true",
	"false":                     "false",
	"root self record row $ it": "this",
	"kafkatopic sourcetopic":    "topic",
	"kafkakey":                  "key",
	"metadata":                  "meta",
	"currenttimestamp":          "now()",
}

var foreignFunctions = replacements{
	"length size charlength strlen cardinality arraylength": "len(x)",
	"isempty":                                 "len(x) == 0",
	"touppercase uppercase toupper ucase":     "upper(text)",
	"tolowercase lowercase tolower lcase":     "lower(text)",
	"equalsignorecase":                        "lower(a) == lower(b)",
	"equals":                                  "a == b",
	"strip ltrim rtrim":                       "trim(text)",
	"substring left mid":                      "substr(text, start, length), which counts from 0",
	"slice right charat":                      "x[from:to]",
	"coalesce ifnull nvl or orelse default":   "a ?? b",
	"isnull":                                  "x == nil",
	"exists has haskey containskey isnotnull": `x != nil, or "name" in object`,
	"iif ifelse":                              "condition ? a : b",
	"str tostring valueof":                    "string(x)",
	"parseint toint int64 long":               "int(x)",
	"number tonumber parsefloat double bigdecimal tofixed": "decimal(x) or decimal(x, scale)",
	"cast convert":                             "int(x), decimal(x) or string(x)",
	"contains includes":                        `text contains "x", or x in list`,
	"startswith":                               `text startsWith "x"`,
	"endswith":                                 `text endsWith "x"`,
	"matches rematch match test":               "text matches `pattern`",
	"regexpextract refindall":                  "regexExtract(text, pattern, group)",
	"regexpreplace rereplaceall":               "regexReplace(text, pattern, with)",
	"replaceall":                               "replace(text, old, new), or regexReplace",
	"concatws format sprintf":                  `a + "-" + string(b), or join(list, "-")`,
	"parsejson loads parse":                    "fromJSON(text)",
	"formatjson dumps stringify":               "toJSON(x)",
	"json jsonextract getjsonobject jsonvalue": "this.user.id",
	"content":                                  "raw",
	"meta metadata":                            "meta.name",
	"header headers":                           "headers.name",
	"deleted":                                  "drop()",
	"throw raise error":                        "fail(message)",
	"catch":                                    "try(x, fallback)",
	"without":                                  "omit(object, paths...)",
	"assign":                                   "merge(a, b)",
	"mapeach foreach":                          "map(list, # * 2)",
	"unique distinct":                          "uniq(list)",
	"avg":                                      "mean(list)",
	"pow power":                                "a ** b",
	"sqrt":                                     "x ** 0.5",
	"mod":                                      "a % b",
	"hash sha2":                                "sha256(text)",
	"dateformat strftime tsformat tochar":      "formatTime(time, layout, zone)",
	"todate totimestamp strptime tsparse":      "date(text, layout, zone)",
	"fromunixtime":                             `fromUnix(n, "s")`,
	"unixtimestamp tsunix timestampunix":       `toUnix(time, "s")`,
	"rand random":                              "crc32(this.id) % 100, which samples the same records each time",
}

func didYouMean(name string, names []string) string {
	if nearest := fault.Nearest(name, names); nearest != "" {
		return "did you mean " + nearest + "?"
	}
	return ""
}

func errUnknownName(name string, known []string) *fault.Error {
	err := fault.New(fault.Rule, "unknown name %s", name)
	err.Hint = cmp.Or(foreignNames.find(name), didYouMean(name, known), `a field is this.`+name+`, and text is "`+name+`"`)
	if f := funcs.Functions[name]; f != nil && len(f.Params) == 0 {
		err.Hint = "write " + f.Signature()
	}
	return err
}

func errUnknownFunction(name string) *fault.Error {
	err := fault.New(fault.Rule, "unknown function %s", name)
	err.Hint = cmp.Or(foreignFunctions.find(name), didYouMean(name, slices.Collect(maps.Keys(funcs.Functions))))
	return err
}

func errUnknownMethod(name string) *fault.Error {
	err := fault.New(fault.Rule, "unknown method %s", name)
	if f := funcs.Functions[name]; f != nil {
		return err.Hinted("write %s", f.Signature())
	}
	err.Hint = cmp.Or(foreignFunctions.find(name), didYouMean(name, slices.Collect(maps.Keys(funcs.Methods))))
	if f := funcs.Functions[fault.Nearest(name, slices.Collect(maps.Keys(funcs.Functions)))]; f != nil && err.Hint == "" {
		err.Hint = "write " + f.Signature()
	}
	return err
}

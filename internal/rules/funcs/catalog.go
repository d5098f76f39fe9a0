package funcs

import (
	"cmp"
	"fmt"
	"strings"
)

// Family is a section of the reference.
type Family struct {
	Title string
	Funcs []*Func
}

// Families lists every function and method.
var Families = []Family{
	{"Control", controlFuncs},
	{"Objects", objectFuncs},
	{"Lists", listFuncs},
	{"Loops over lists", loopFuncs},
	{"Text", textFuncs},
	{"Regular expressions", regexFuncs},
	{"Numbers", numberFuncs},
	{"Bits", bitFuncs},
	{"Conversion", conversionFuncs},
	{"Hashes and masks", privacyFuncs},
	{"URLs", urlFuncs},
	{"Time", timeFuncs},
	{"Methods of times and durations", timeMethods},
}

// The declarations by name.
var (
	Functions = byName(false)
	Methods   = byName(true)
)

func byName(methods bool) map[string]*Func {
	named := map[string]*Func{}
	for _, family := range Families {
		for _, f := range family.Funcs {
			if f.Method == methods {
				named[f.Name] = f
			}
		}
	}
	return named
}

const introduction = `# Functions

<!-- Generated from internal/rules/funcs: go test ./internal/rules -run TestFunctionReference -update -->

Every function that a [rule](rules.md) can call. A nil argument gives nil, unless the function says otherwise. Where
text is wanted, a number counts as its digits; any other wrong type fails the record. Positions and lengths count
characters, from 0. A parameter marked ` + "`?`" + ` may be left out. Results are shown as JSON.

`

// Reference gives the reference page, as Markdown.
func Reference() string {
	var page strings.Builder
	page.WriteString(introduction + "| section | functions |\n|---|---|\n")
	for _, family := range Families {
		var links []string
		for _, f := range family.Funcs {
			links = append(links, "`"+f.Name+"`")
		}
		anchor := strings.ReplaceAll(strings.ToLower(family.Title), " ", "-")
		fmt.Fprintf(&page, "| [%s](#%s) | %s |\n", family.Title, anchor, strings.Join(links, " "))
	}
	for _, family := range Families {
		fmt.Fprintf(&page, "\n## %s\n", family.Title)
		for _, f := range family.Funcs {
			fmt.Fprintf(&page, "\n### `%s`\n\n%s\n\n```\n", f.Signature(), f.Doc)
			for _, e := range f.Examples {
				if e.This != "" {
					fmt.Fprintf(&page, "// this is %s\n", e.This)
				}
				fmt.Fprintf(&page, "%s  →  %s\n", e.Expr, cmp.Or(e.Want, "fails: "+e.Err))
			}
			page.WriteString("```\n")
		}
	}
	return page.String()
}

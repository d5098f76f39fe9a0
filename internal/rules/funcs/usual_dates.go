package funcs

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
	"time"
)

// isoLayouts are the most common, and are tried first as they are quick.
var isoLayouts = []layout{{text: time.RFC3339}, {text: time.DateTime}, {text: "2006-01-02T15:04:05"}, {text: time.DateOnly}, {text: time.TimeOnly}}

// usualDates are the shapes that mail, logs and databases print. None can be read in two ways, so 01/02/2025 is not here.
var usualDates = sync.OnceValue(func() (shapes []*regexp.Regexp) {
	const (
		weekday   = `(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?`
		year      = `(?P<year>\d{4})`
		monthName = `(?P<month>[a-z]{3,9})`
		day       = `(?P<day>\d\d?)`
		fraction  = `(?:[.,](?P<fraction>\d+)|:(?P<fraction>\d{3}))?`
		clock     = `(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)` + fraction + `)?|\.(?P<minute>\d\d)\.(?P<second>\d\d)` + fraction + `)` +
			`(?:[ \x{202f}]?(?P<half>[ap]m))?`
		zoneNote = `(?: [a-z]{3,5}| [+-]\d+| \([^()]*\)|\[[\w/+:-]+\])?` // it only names the offset before it
		utcNote  = `(?: utc| gmt| \([a-z ]*\)|\[[\w/+:-]+\])?`           // it has no offset, since GMT +0800 is not UTC
		zone     = `(?: ?(?:(?:gmt|utc)?(?P<offset>[+-]\d\d(?::?\d\d)?)` + zoneNote + `|(?P<utc>z|utc?|gmt)` + utcNote + `)| (?P<abbreviation>[a-z]{3,5}))?`
	)
	for _, shape := range []string{
		year + `[-/.](?P<month>\d\d?)[-/.]` + day + `(?:(?:t| +)` + clock + zone + `)?`,
		year + `(?P<month>\d\d)(?P<day>\d\d)t(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)` + fraction + zone,
		weekday + day + `[ /-]` + monthName + `[ /-](?P<year>\d{4}|\d\d)(?:(?::| +)` + clock + zone + `)?`,
		weekday + monthName + ` +` + day + `,? ` + year + `(?:,? +` + clock + zone + `)?`,
		weekday + monthName + ` +` + day + ` ` + clock + zone + `(?: ` + year + `)?`,
		weekday + monthName + ` +` + day + ` ` + clock + ` ` + year + zone,
	} {
		shapes = append(shapes, regexp.MustCompile(`(?i)^`+shape+`$`))
	}
	return shapes
})

// respell gives a date of a usual shape as a text and a layout that Go parses, and which still checks each field's range.
func respell(text string) (_ string, _ *layout, ok bool) {
	const longest = 100
	if len(text) > longest {
		return "", nil, false
	}
	for _, shape := range usualDates() {
		found := shape.FindStringSubmatch(text)
		if found == nil {
			continue
		}
		fields := map[string]string{}
		for i, name := range shape.SubexpNames() {
			fields[name] = cmp.Or(fields[name], strings.ToUpper(found[i]))
		}
		text, l := spellFields(fields)
		return text, l, true
	}
	return "", nil, false
}

func spellFields(fields map[string]string) (string, *layout) {
	var texts, layouts []string
	add := func(text, layout string) {
		if text != "" {
			texts, layouts = append(texts, text), append(layouts, layout)
		}
	}
	byLength := func(text string, layouts map[int]string, otherwise string) {
		add(text, cmp.Or(layouts[len(text)], otherwise))
	}
	byLength(fields["year"], map[int]string{2: "06"}, "2006")
	byLength(fields["month"], map[int]string{1: "1", 2: "1", 3: "Jan"}, "January")
	add(fields["day"], "2")
	if fields["half"] == "" {
		add(fields["hour"], "15")
	} else {
		add(fields["hour"]+fields["half"], "3PM")
	}
	add(fields["minute"], "04")
	add(strings.TrimSuffix(fields["second"]+"."+fields["fraction"], "."), "05")
	byLength(fields["offset"], map[int]string{3: "-07", 5: "-0700"}, "-07:00")
	add(fields["abbreviation"], "MST")
	return strings.Join(texts, " "), &layout{text: strings.Join(layouts, " "), yearless: fields["year"] == ""}
}

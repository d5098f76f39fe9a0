package fault

import "strings"

// Nearest gives the name that a mistyped one most likely meant, or "". Letter case and underscores do not count.
func Nearest(typed string, names []string) (nearest string) {
	plain := func(s string) string { return strings.ToLower(strings.ReplaceAll(s, "_", "")) }
	word := plain(typed)
	least := min(len(word)/3, 2) + 1
	for _, name := range names {
		other := plain(name)
		if len(other) > len(word)+2 || len(word) > len(other)+2 || len(word) > 64 {
			continue
		}
		if d := distance(word, other); d < least || d == least && name < nearest {
			nearest, least = name, d
		}
	}
	return nearest
}

// distance is the edit distance: how many letters must be added, removed, changed or swapped to make b from a.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-2][j-2], d[i-1][j], d[i][j-1])
			default:
				d[i][j] = 1 + min(d[i-1][j-1], d[i-1][j], d[i][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
